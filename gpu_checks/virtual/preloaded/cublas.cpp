// cuBLAS computes nothing here, so nearly all of it is in quiet_calls.txt. Each of its statuses is an int.
#include "books.hpp"

int loadproof::stand_in::launch_from(const void* call_site) {
    constexpr int allocation_failed = 3;
    return cuLoadproofLaunch(call_site) ? 0 : allocation_failed;
}

extern "C" {

// Programs only read these to put them back.
int cublasGetMathMode(void* /*handle*/, int* mode) { return *mode = 0; }
int cublasGetPointerMode_v2(void* /*handle*/, int* mode) { return *mode = 0; }

const char* cublasGetStatusName(int status) {
    return status == 0 ? "CUBLAS_STATUS_SUCCESS" : "CUBLAS_STATUS_NOT_SUPPORTED";
}

const char* cublasGetStatusString(int status) { return cublasGetStatusName(status); }
}
