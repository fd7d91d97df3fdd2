#pragma once

#define CCGYM_VERSION "0.1.0"
