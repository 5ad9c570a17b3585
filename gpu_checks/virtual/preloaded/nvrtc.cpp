// No kernel is ever run, so every program compiles to an empty text.
#include <cstddef>

namespace {

int give_empty_text(char* text) { return *text = '\0'; }

int give_its_size(std::size_t* bytes) {
    *bytes = 1;
    return 0;
}

}  // namespace

extern "C" {

int nvrtcVersion(int* major, int* minor) {
    *major = CUDA_MAJOR;
    *minor = 9;
    return 0;
}

const char* nvrtcGetErrorString(int status) { return status == 0 ? "NVRTC_SUCCESS" : "NVRTC_ERROR_INTERNAL_ERROR"; }

int nvrtcGetLoweredName(void* /*program*/, const char* /*expression*/, const char** name) {
    *name = "kernel";
    return 0;
}

int nvrtcGetCUBIN(void* /*program*/, char* text) { return give_empty_text(text); }
int nvrtcGetPTX(void* /*program*/, char* text) { return give_empty_text(text); }
int nvrtcGetProgramLog(void* /*program*/, char* text) { return give_empty_text(text); }
int nvrtcGetCUBINSize(void* /*program*/, std::size_t* bytes) { return give_its_size(bytes); }
int nvrtcGetPTXSize(void* /*program*/, std::size_t* bytes) { return give_its_size(bytes); }
int nvrtcGetProgramLogSize(void* /*program*/, std::size_t* bytes) { return give_its_size(bytes); }
}
