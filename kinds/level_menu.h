/* The choices of llvm-level, llvm-profile and gcc-profile, for the kinds and for the LLVM plugin.
 */
#pragma once

enum level_choice { LEVEL_LEAVE, LEVEL_O2, LEVEL_OS, LEVEL_OZ, LEVEL_CHOICES };
enum profile_choice { PROFILE_LEAVE, PROFILE_USE, PROFILE_COUNT, PROFILE_CHOICES };

#define LEVEL_SUBJECT_NAME "level"
#define PROFILE_SUBJECT_NAME "profile"

/* Names the profile for the plugin and the launcher. Without it, only PROFILE_LEAVE is legal. */
#define PROFILE_VARIABLE "CCGYM_PROFILE"
/* After the name of the advice file that it belongs to. */
#define PROFILE_SUFFIX ".profile"
