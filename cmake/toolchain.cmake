set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

string(FIND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" "-fsanitize" sanitize_at)
string(COMPARE NOTEQUAL ${sanitize_at} -1 LOADPROOF_SANITIZED)

# Most of a small file's time goes to parsing the standard headers, and to compiling their templates once more. So a
# folder's files are compiled as one, and names in its unnamed namespaces must not clash.
if(NOT DEFINED CMAKE_UNITY_BUILD)
    set(CMAKE_UNITY_BUILD ON)
endif()
if(NOT DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
    set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Fields that a designated initialiser leaves out take their defaults on purpose.
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 reports these falsely inside std::string and std::optional.
    add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-stringop-overread $<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
    # It otherwise spends a twentieth of its time collecting garbage. The size is in kB.
    add_compile_options(--param=ggc-min-heapsize=600000)
else()
    # libstdc++ 12's stable_sort calls what it has deprecated itself.
    add_compile_options(-Wno-deprecated-declarations)
endif()
if(LOADPROOF_WERROR)
    add_compile_options(-Werror)
endif()

# For code that waits on users, files or other processes. Optimising it fully would take a third longer, to no one's gain.
function(optimise_lightly)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_BUILD_TYPE STREQUAL "Release")
        foreach(name ${ARGN})
            if(TARGET loadproof_${name})
                target_compile_options(loadproof_${name} PRIVATE -O1 -fno-inline-functions-called-once)
            endif()
        endforeach()
    endif()
endfunction()

# A subfolder linux/ or windows/ holds what only that system compiles.
if(WIN32)
    set(other_system linux)
else()
    set(other_system windows)
endif()

# Makes a folder's sources into the library loadproof_NAME. Its include path holds a link to that folder and nothing
# else, so a header can be included only from a target that is linked.
function(add_folder folder)
    cmake_parse_arguments(FOLDER "WITHOUT_SUBFOLDERS" "" "PUBLIC;PRIVATE" ${ARGN})
    cmake_path(ABSOLUTE_PATH folder NORMALIZE OUTPUT_VARIABLE path)
    string(REGEX REPLACE "/$" "" path ${path})
    cmake_path(GET path FILENAME name)
    set(glob GLOB_RECURSE)
    if(FOLDER_WITHOUT_SUBFOLDERS)
        set(glob GLOB)
    endif()
    file(${glob} sources CONFIGURE_DEPENDS ${path}/*.cpp)
    list(FILTER sources EXCLUDE REGEX "[/_]main\\.cpp$")  # It belongs to an executable.
    list(FILTER sources EXCLUDE REGEX "/${other_system}/[^/]*$")
    add_library(loadproof_${name} STATIC ${sources})
    if(WIN32)
        # windows.h has thousands of macros, which would reach the rest of a batch.
        list(FILTER sources INCLUDE REGEX "/windows/[^/]*$")
        set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
    target_link_libraries(loadproof_${name} PUBLIC ${FOLDER_PUBLIC} PRIVATE ${FOLDER_PRIVATE})

    set(include_path ${PROJECT_BINARY_DIR}/include/${name})
    set(link ${include_path}/${folder})
    if(folder STREQUAL ".")
        set(link ${include_path}/${name})
    endif()
    cmake_path(GET link PARENT_PATH link_folder)
    file(MAKE_DIRECTORY ${link_folder})
    if(FOLDER_WITHOUT_SUBFOLDERS)
        file(MAKE_DIRECTORY ${link})
        file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${path} ${path}/*.hpp)
        foreach(header ${headers})
            file(CREATE_LINK ${path}/${header} ${link}/${header} SYMBOLIC)
        endforeach()
    else()
        file(CREATE_LINK ${path} ${link} SYMBOLIC)
    endif()
    target_include_directories(loadproof_${name} PUBLIC ${include_path})
endfunction()
