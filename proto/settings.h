/* The options that ccgymd takes, and that a client passes on to a private one. */
#pragma once

#define SETTINGS_USAGE                                                                             \
    "Settings:\n"                                                                                  \
    "  --config FILE          a YAML file of environments and rules\n"                             \
    "  --env NAME[,NAME]      send every job to these environments. Without a config there\n"      \
    "                         are llvm-inline (the default), llvm-evict, llvm-priority\n"          \
    "                         and halide.\n"                                                       \
    "  --policy NAME[:FILE]   default, random, replay:FILE, sequence:FILE, script:FILE,\n"         \
    "                         model, model:FILE, onnx:FILE, or a plugin of your own\n"             \
    "  --seed N               the policy's seed\n"                                                 \
    "  --record DIR           keep every job's record there\n"                                     \
    "  --plugins DIR          look for plugins there first\n"
