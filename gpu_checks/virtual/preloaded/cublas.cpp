// cuBLAS computes nothing here, so nearly all of it is in quiet_calls.txt. Each of its statuses is an int.
extern "C" {

const char* cublasGetStatusName(int status) {
    return status == 0 ? "CUBLAS_STATUS_SUCCESS" : "CUBLAS_STATUS_NOT_SUPPORTED";
}

const char* cublasGetStatusString(int status) { return cublasGetStatusName(status); }
}
