# These are loaded into other people's programs. So they take no sanitizer, and bring no library that could clash.
set(CMAKE_CXX_FLAGS "")
set(CMAKE_CXX_FLAGS_RELEASE "-O1")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/virtual-gpu)
set(CMAKE_INSTALL_RPATH $ORIGIN)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
add_compile_options(-ffunction-sections $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
add_link_options(-static-libstdc++ -static-libgcc LINKER:--gc-sections,--exclude-libs,ALL,-Bsymbolic,-z,nodelete,-z,defs)
include_directories(. ${PROJECT_BINARY_DIR}/include/ledger)
include(calls.cmake)
configure_file(.clang-tidy .clang-tidy COPYONLY)  # It must lie above the batches that are compiled.

add_custom_target(virtual_gpus)

function(add_preloaded target file)
    add_library(${target} SHARED ${ARGN})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} PREFIX "" SUFFIX "")
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    add_dependencies(virtual_gpus ${target})
    if(LOADPROOF_INSTALL)
        install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/loadproof/virtual-gpu)
    endif()
endfunction()

# Several stand-ins link each of these.
foreach(name other_calls cublas cublas_lt)
    add_library(${name}_object OBJECT ${name}.cpp)
    set_target_properties(${name}_object PROPERTIES POSITION_INDEPENDENT_CODE ON)
endforeach()

# A stand-in exports every call that begins with PREFIX in its HEADER or in quiet_calls.txt. NVIDIA gives the symbols
# of some libraries the file's name as their version, and programs ask for that.
function(add_stand_in target file)
    cmake_parse_arguments(IT "VERSIONED" "PREFIX;HEADER;NOT_SUPPORTED" "SOURCES;ALSO" ${ARGN})
    set(made ${CMAKE_CURRENT_BINARY_DIR}/${target})
    write_other_calls(${made} "${IT_PREFIX}" "${IT_HEADER}" "${IT_NOT_SUPPORTED}" ${IT_ALSO})
    add_preloaded(${target} ${file} ${IT_SOURCES} ${made}.cpp $<TARGET_OBJECTS:other_calls_object>)
    set_source_files_properties(${made}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    if(IT_HEADER)
        cmake_path(GET IT_HEADER PARENT_PATH headers)
        target_include_directories(${target} SYSTEM PRIVATE ${headers})
    endif()

    if(NOT target STREQUAL virtual_driver)
        target_link_libraries(${target} PRIVATE virtual_driver)
    endif()
    set(version "")
    if(IT_VERSIONED)
        set(version ${file})
    endif()
    file(CONFIGURE OUTPUT ${made}.map CONTENT "${version} { global: cu*; __cuda*; nccl*; nvml*; nvrtc*; local: *; };\n")
    target_link_options(${target} PRIVATE LINKER:--version-script=${made}.map ${made}.ld)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS "${made}.map;${made}.ld")
endfunction()

add_preloaded(guard libloadproof_guard.so guard.cpp farewell.cpp)
add_preloaded(recorder libloadproof_recorder.so recorder.cpp)
# Its dlopen must end in a jump, since the loader searches by where a call comes from.
add_preloaded(imports libloadproof_imports.so imports/dlopen.cpp imports/stub_library.cpp)
target_compile_options(imports PRIVATE -O2)

file(GLOB host_sources CONFIGURE_DEPENDS ../host/*.cpp)
add_preloaded(host_for_python libloadproof_host.so host_for_python.cpp ${host_sources} ${PROJECT_SOURCE_DIR}/src/os/descriptor.cpp)
target_include_directories(host_for_python PRIVATE ${PROJECT_BINARY_DIR}/include/host ${PROJECT_BINARY_DIR}/include/os)

# The older names undo the header's macros, so they come last.
add_stand_in(virtual_driver libcuda.so.1 PREFIX "cu[A-Z]" HEADER ${LOADPROOF_CUDA_HEADERS}/13/cuda.h NOT_SUPPORTED 801
    SOURCES driver/allowances.cpp driver/contexts.cpp driver/copies.cpp driver/devices.cpp driver/graphs.cpp
        driver/lookup.cpp driver/made_up_sizes.cpp driver/memory.cpp driver/modules.cpp driver/streams.cpp
        driver/virtual_memory.cpp driver/older_names.cpp)
add_stand_in(virtual_nvml libnvidia-ml.so.1 PREFIX nvml HEADER ${LOADPROOF_CUDA_HEADERS}/13/nvml.h NOT_SUPPORTED 3
    SOURCES nvml.cpp)

add_executable(nvidia-smi nvidia_smi.cpp)
target_include_directories(nvidia-smi SYSTEM PRIVATE ${LOADPROOF_CUDA_HEADERS}/13)
target_link_libraries(nvidia-smi PRIVATE virtual_nvml)
set_target_properties(nvidia-smi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/bin INSTALL_RPATH $ORIGIN/..)
add_dependencies(virtual_gpus nvidia-smi)
if(LOADPROOF_INSTALL)
    install(TARGETS nvidia-smi DESTINATION ${CMAKE_INSTALL_LIBDIR}/loadproof/virtual-gpu/bin)
endif()

foreach(major 12 13)
    add_stand_in(virtual_runtime_${major} libcudart.so.${major} VERSIONED PREFIX "_*cuda[A-Z]" NOT_SUPPORTED 801
        HEADER ${LOADPROOF_CUDA_HEADERS}/${major}/cuda_runtime_api.h ALSO __cudaRegisterManagedVar __cudaRegisterUnifiedTable
        SOURCES runtime/devices.cpp runtime/kernels.cpp runtime/memory.cpp runtime/work.cpp)
    add_stand_in(virtual_blas_${major} libcublas.so.${major} VERSIONED PREFIX "cublas([A-KM-Z?]|Lo)" NOT_SUPPORTED 15
        SOURCES $<TARGET_OBJECTS:cublas_object>)
    add_stand_in(virtual_blas_lt_${major} libcublasLt.so.${major} VERSIONED PREFIX cublasLt NOT_SUPPORTED 15
        SOURCES $<TARGET_OBJECTS:cublas_lt_object>)
    add_stand_in(virtual_nvrtc_${major} libnvrtc.so.${major} VERSIONED PREFIX nvrtc NOT_SUPPORTED 11 SOURCES nvrtc.cpp)
    target_compile_definitions(virtual_nvrtc_${major} PRIVATE CUDA_MAJOR=${major})
endforeach()
add_stand_in(virtual_cudnn libcudnn.so.9 VERSIONED PREFIX cudnn NOT_SUPPORTED 3000 SOURCES cudnn.cpp)
add_stand_in(virtual_nccl libnccl.so.2 PREFIX nccl NOT_SUPPORTED 5 SOURCES nccl.cpp)
target_include_directories(virtual_nccl SYSTEM PRIVATE ${LOADPROOF_CUDA_HEADERS}/13)

file(GLOB python_files CONFIGURE_DEPENDS python/*.py python/*.json)
foreach(path ${python_files})
    cmake_path(GET path FILENAME name)
    configure_file(${path} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python/${name} COPYONLY)
endforeach()
if(LOADPROOF_INSTALL)
    install(FILES ${python_files} DESTINATION ${CMAKE_INSTALL_LIBDIR}/loadproof/virtual-gpu/python)
endif()
