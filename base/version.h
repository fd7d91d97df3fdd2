#pragma once

#define CCGYM_VERSION "0.2.0"
