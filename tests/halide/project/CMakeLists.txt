cmake_minimum_required(VERSION 3.28)
project(sharpener CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(ccgym REQUIRED)
add_halide_generator(generators SOURCES sharpen.cpp)

add_halide_library(guessed FROM generators GENERATOR sharpen AUTOSCHEDULER ccgym::CCGym)
ccgym_add_halide_library(sharpen FROM generators TUNE_OPTIONS --candidates 2 SCHEDULE header)
message(STATUS "the schedule is ${header}")

add_executable(app app.cpp)
target_link_libraries(app PRIVATE guessed sharpen)
