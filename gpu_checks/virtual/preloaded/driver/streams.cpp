// All work is done as soon as it is asked for.
#include <tuple>

#include "driver/driver.hpp"

namespace loadproof::stand_in {
namespace {

// The streams that need not be created, of which only the thread's own can be captured.
bool is_a_default(CUstream stream) {
    return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

std::atomic<CUgraph>& graph_of(CUstream stream) {
    static constinit thread_local std::atomic<CUgraph> of_this_thread = nullptr;
    return is_a_default(stream) ? of_this_thread : stream->graph;
}

bool is_open(CUgraph graph) { return graph != nullptr && graph->is_being_captured; }

}  // namespace

CUresult device_of(CUstream stream, CUdevice& device) {
    return is_a_default(stream) ? cuCtxGetDevice(&device) : give(&device, stream->device);
}

bool is_captured(CUstream stream) { return is_open(graph_of(stream)); }

}  // namespace loadproof::stand_in

using namespace loadproof::stand_in;

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
    CUdevice device = 0;
    CHECKED(cuCtxGetDevice(&device));
    return stream == nullptr ? CUDA_ERROR_INVALID_VALUE : give(stream, new CUstream_st{.device = device});
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
    return cuStreamCreate(stream, flags);
}

CUresult cuStreamDestroy(CUstream stream) {
    if (is_a_default(stream)) return CUDA_ERROR_INVALID_HANDLE;
    delete stream;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice* device) { return device_of(stream, *device); }

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
    if (is_captured(stream)) return CUDA_ERROR_ILLEGAL_STATE;
    graph_of(stream) = new CUgraph_st{.is_being_captured = true, .launches = launches_so_far()};
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* captured) {
    if (!is_captured(stream)) return CUDA_ERROR_ILLEGAL_STATE;
    CUgraph graph = graph_of(stream);
    graph->is_being_captured = false;
    graph->launches = launches_so_far() - graph->launches;
    if (runs_torch()) graph->nodes.emplace_back();  // It warns of a graph with none.
    return give(captured, graph);
}

// Torch keeps a pool for each capture, and knows by this which of them a stream allocates from.
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                const CUgraphNode** last_nodes, const CUgraphEdgeData** edges, std::size_t* count) {
    std::ignore = give(id, reinterpret_cast<std::uintptr_t>(graph_of(stream).load()));
    std::ignore = give(graph, graph_of(stream));
    std::ignore = give(last_nodes, nullptr);
    std::ignore = give(edges, nullptr);
    std::ignore = give(count, 0);
    return cuStreamIsCapturing(stream, status);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
    return give(status, is_captured(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuLaunchHostFunc(CUstream /*stream*/, CUhostFn function, void* argument) {
    function(argument);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
    return event == nullptr ? CUDA_ERROR_INVALID_VALUE : give(event, new CUevent_st);
}

CUresult cuEventDestroy(CUevent event) {
    delete event;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    if (event == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    event->graph = graph_of(stream).load();
    return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned /*flags*/) {
    return cuEventRecord(event, stream);
}

// A stream that waits for a captured event joins the capture.
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
    if (event == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    if (is_open(event->graph) && !is_a_default(stream)) stream->graph = event->graph.load();
    return CUDA_SUCCESS;
}

// An autotuner divides by this, and repeats a slow kernel less often.
CUresult cuEventElapsedTime(float* milliseconds, CUevent /*start*/, CUevent /*end*/) {
    return give(milliseconds, 1000);
}
