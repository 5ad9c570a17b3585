// Streams, graphs and kernels.
#include "runtime/runtime.hpp"

using namespace loadproof;
using namespace loadproof::stand_in;

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return in_context(cuStreamCreate, stream, 0U); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
    return in_context(cuStreamCreate, stream, flags);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
    return in_context(cuStreamCreateWithPriority, stream, flags, priority);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
    return in_context(cuCtxGetStreamPriorityRange, least, greatest);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return in_context(cuStreamDestroy, stream); }

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
    return in_context(cuStreamBeginCapture, stream, static_cast<CUstreamCaptureMode>(mode));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
    return in_context(cuStreamEndCapture, stream, graph);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
    return in_context(cuStreamIsCapturing, stream, reinterpret_cast<CUstreamCaptureStatus*>(status));
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* argument) {
    return in_context(cuLaunchHostFunc, stream, function, argument);
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* argument,
                                  unsigned /*flags*/) {
    function(stream, cudaSuccess, argument);
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return in_context(cuEventElapsedTime, milliseconds, start, end);
}

int stand_in::launch_from(const void* call_site) {
    CHECKED(noted(enter_context()));
    return cuLoadproofLaunch(call_site) ? cudaSuccess : noted(CUDA_ERROR_OUT_OF_MEMORY);
}

cudaError_t cudaStreamGetPriority(cudaStream_t /*stream*/, int* priority) {
    *priority = 0;
    return cudaSuccess;
}

#if CUDART_VERSION < 13000
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* graph, const cudaGraphNode_t** last_nodes, std::size_t* count) {
    return cudaStreamGetCaptureInfo_v3(stream, status, id, graph, last_nodes, nullptr, count);
}
#undef cudaStreamGetCaptureInfo
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#endif

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* graph, const cudaGraphNode_t** last_nodes,
                                     const cudaGraphEdgeData** edges, std::size_t* count) {
    return in_context(cuStreamGetCaptureInfo_v3, stream, reinterpret_cast<CUstreamCaptureStatus*>(status),
                      reinterpret_cast<cuuint64_t*>(id), graph, last_nodes,
                      reinterpret_cast<const CUgraphEdgeData**>(edges), count);
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) { return noted(cuEventCreate(event, flags)); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return noted(cuEventDestroy(event)); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) { return noted(cuEventRecord(event, stream)); }

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
    return cudaEventRecord(event, stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return noted(cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags) { return noted(cuGraphCreate(graph, flags)); }
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return noted(cuGraphDestroy(graph)); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) { return noted(cuGraphExecDestroy(instance)); }

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, std::size_t* count) {
    return noted(cuGraphGetNodes(graph, nodes, count));
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* made, cudaGraph_t graph, unsigned long long flags) {
    return in_context(cuGraphInstantiateWithFlags, made, graph, flags);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* made, cudaGraph_t graph, unsigned long long flags) {
    return cudaGraphInstantiate(made, graph, flags);
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* image, cudaJitOption* /*options*/,
                                void** /*values*/, unsigned /*count*/, cudaLibraryOption* /*own_options*/,
                                void** /*own_values*/, unsigned /*own_count*/) {
    return in_context(cuModuleLoadData, reinterpret_cast<CUmodule*>(library), image);
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) { return noted(cuLibraryUnload(library)); }

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t /*old*/, cudaGraph_t /*graph*/,
                                cudaGraphExecUpdateResultInfo* outcome) {
    *outcome = {.result = cudaGraphExecUpdateSuccess};
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* /*kernel*/, int threads,
                                                          std::size_t shared_bytes) {
    return in_context(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, nullptr, threads, shared_bytes);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads,
                                                                   std::size_t shared_bytes, unsigned /*flags*/) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes);
}

// nvcc writes the calls to these. NVIDIA declares them in crt/host_runtime.h and crt/device_functions.h.
extern "C" {

// Small variables go with their kernels into what CUDA itself takes. A large one would be memory that is not booked.
void __cudaRegisterVar(void** /*module*/, char* /*on_host*/, char* /*on_device*/, const char* name, int /*is_extern*/,
                       std::size_t bytes, int /*is_constant*/, int /*is_global*/) {
    if (bytes >= ledger::granule) report_missing(std::string("the large __device__ variable ") + name);
}

unsigned __cudaPushCallConfiguration(dim3 /*grid*/, dim3 /*block*/, std::size_t /*shared_bytes*/, void* /*stream*/) {
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* /*grid*/, dim3* /*block*/, std::size_t* shared_bytes, void* stream) {
    *shared_bytes = 0;
    *static_cast<cudaStream_t*>(stream) = nullptr;
    return cudaSuccess;
}
}
