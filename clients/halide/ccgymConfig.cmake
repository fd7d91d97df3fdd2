# find_package(ccgym) gives the Halide autoscheduler ccgym::CCGym, and ccgym_add_halide_library.
# docs/halide-builds.md describes them.

include(CMakeFindDependencyMacro)
if(NOT COMMAND add_halide_library)
    find_dependency(Halide)
endif()

# It is for the machine that builds, also when cross-compiling.
find_program(CCGYM_EXECUTABLE ccgym NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
             PATHS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" "${CMAKE_CURRENT_LIST_DIR}/..")
set(CCGYM_TUNE_OPTIONS "" CACHE STRING "More options for ccgym halide in each NAME.tune, as a list")

function(_ccgym_import_autoscheduler)
    set(root "")
    if(TARGET Halide::Halide)
        get_target_property(library Halide::Halide LOCATION)
        string(REGEX REPLACE "/lib(64)?(/[^/]*-linux-[^/]*)?/[^/]*$" "" root "${library}")
        set(root "CCGYM_HALIDE_ROOT=${root}")
    endif()
    set(versions ${Halide_VERSION_MAJOR} ${HalideHelpers_VERSION_MAJOR} unknown)
    list(GET versions 0 version)
    execute_process(
        COMMAND "${CMAKE_COMMAND}" -E env --unset=CC --unset=CXX --unset=CFLAGS --unset=CXXFLAGS
                --unset=LDFLAGS --unset=MAKEFLAGS ${root}
                "${CCGYM_EXECUTABLE}" halide --print-autoscheduler ${version}
        OUTPUT_VARIABLE plugin OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE status)
    if(status)
        set(ccgym_FOUND FALSE PARENT_SCOPE)
        set(ccgym_NOT_FOUND_MESSAGE "ccgym has no autoscheduler for Halide ${version}" PARENT_SCOPE)
        return()
    endif()
    add_library(ccgym::CCGym MODULE IMPORTED GLOBAL)
    set_target_properties(ccgym::CCGym PROPERTIES IMPORTED_LOCATION "${plugin}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${plugin}" "${CCGYM_EXECUTABLE}")
endfunction()

if(NOT TARGET ccgym::CCGym)
    _ccgym_import_autoscheduler()
endif()

# Adds NAME.tune, and sets _ccgym_arguments to what add_halide_library is to get.
function(_ccgym_prepare_library name)
    if(NOT COMMAND _Halide_compute_generator_cmd)
        message(FATAL_ERROR "ccgym_add_halide_library needs a later Halide, such as 21. With this "
                            "one, use add_halide_library(... AUTOSCHEDULER ccgym::CCGym).")
    endif()
    set(others
        FUNCTION_NAME NAMESPACE USE_RUNTIME HEADER NO_THREADS NO_DL_LIBS DEPENDS PLUGINS C_BACKEND
        ASSEMBLY BITCODE COMPILER_LOG CONCEPTUAL_STMT CONCEPTUAL_STMT_HTML C_SOURCE DEVICE_CODE
        FEATURIZATION FUNCTION_INFO_HEADER HLPIPE LLVM_ASSEMBLY PYTHON_EXTENSION PYTORCH_WRAPPER
        REGISTRATION SCHEDULE STMT STMT_HTML)
    set(ours TUNING TUNE_OPTIONS AUTOSCHEDULER)
    set(needed FROM GENERATOR TARGETS FEATURES PARAMS GRADIENT_DESCENT)
    foreach(keyword IN LISTS ours needed)
        set(own_${keyword} "")
    endforeach()
    set(arguments "")
    foreach(word IN LISTS ARGN)
        if(word IN_LIST others OR word IN_LIST ours OR word IN_LIST needed OR word MATCHES "^FEATURES\\[")
            set(keyword "${word}")
        else()
            list(APPEND "own_${keyword}" "${word}")
        endif()
        if(NOT keyword IN_LIST ours)
            list(APPEND arguments "${word}")
        endif()
    endforeach()

    if(NOT own_GENERATOR)
        set(own_GENERATOR "${name}")
    endif()
    if(NOT own_TUNING)
        set(own_TUNING "${name}.tuning.json")
    endif()
    get_filename_component(tuning "${own_TUNING}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_SOURCE_DIR}")
    if(tuning MATCHES "=")
        message(FATAL_ERROR "Halide takes no = in a parameter, so the path ${tuning} must have none")
    endif()
    string(REGEX REPLACE "([][*?])" "[\\1]" pattern "${tuning}")
    file(GLOB present CONFIGURE_DEPENDS "${pattern}")
    # It changes when the file goes, which also has to rebuild the library.
    set(stamp "${CMAKE_CURRENT_BINARY_DIR}/${name}.tuning.stamp")
    file(CONFIGURE OUTPUT "${stamp}" CONTENT "@present@" @ONLY)
    set(_ccgym_arguments ${arguments} AUTOSCHEDULER ccgym::CCGym
        PARAMS "autoscheduler.tuning=${tuning}" DEPENDS ${present} "${stamp}" PARENT_SCOPE)

    if(NOT own_TARGETS AND Halide_TARGET)
        set(own_TARGETS ${Halide_TARGET})
    elseif(NOT own_TARGETS AND Halide_HOST_TARGET STREQUAL Halide_CMAKE_TARGET)
        set(own_TARGETS host)
    elseif(NOT own_TARGETS)
        set(own_TARGETS cmake)
    endif()
    list(TRANSFORM own_TARGETS REPLACE "cmake" "${Halide_CMAKE_TARGET}")
    foreach(feature IN LISTS own_FEATURES)
        list(TRANSFORM own_TARGETS APPEND "-${feature}")
    endforeach()
    list(JOIN own_TARGETS "," targets)
    if(GRADIENT_DESCENT IN_LIST arguments)
        list(APPEND own_PARAMS -d 1)
    endif()
    _Halide_compute_generator_cmd(FROM "${own_FROM}" OUT_COMMAND generator_command OUT_DEPENDS depends)
    list(POP_FRONT generator_command program)
    if(TARGET "${program}")
        set(program "$<TARGET_FILE:${program}>")
    endif()
    get_filename_component(folder "${tuning}" DIRECTORY)
    add_custom_target(${name}.tune
        COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
        COMMAND "${CCGYM_EXECUTABLE}" halide --no-compare --autoscheduler $<TARGET_FILE:ccgym::CCGym>
                ${own_TUNE_OPTIONS} ${CCGYM_TUNE_OPTIONS} -- ${program} ${generator_command} -g ${own_GENERATOR} -f ${name}
                -o "${CMAKE_CURRENT_BINARY_DIR}/${name}.tuned" "target=${targets}"
                autoscheduler=CCGym "autoscheduler.tuning=${tuning}" ${own_PARAMS}
        DEPENDS ${depends} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" USES_TERMINAL VERBATIM)
endfunction()

# A macro, so that the variables which add_halide_library sets reach the caller.
macro(ccgym_add_halide_library name)
    _ccgym_prepare_library(${name} ${ARGN})
    add_halide_library(${name} ${_ccgym_arguments})
endmacro()
