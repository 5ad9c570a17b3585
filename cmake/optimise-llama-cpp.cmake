# Included in llama.cpp's own project. A rehearsal spends its time in these, and optimising the rest would triple the build.
function(optimise_what_a_rehearsal_runs)
    foreach(target llama ggml-base ggml-cpu)
        target_compile_options(${target} PRIVATE -O2)
    endforeach()
    set_source_files_properties(${CMAKE_SOURCE_DIR}/ggml/src/ggml-cuda/ggml-cuda.cu
        TARGET_DIRECTORY ggml-cuda PROPERTIES COMPILE_OPTIONS -Xcompiler=-O2)
endfunction()
cmake_language(DEFER CALL optimise_what_a_rehearsal_runs)
