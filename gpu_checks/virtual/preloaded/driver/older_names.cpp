// Programs that were built for CUDA 12 or before know these calls by their older names.
#include "driver/driver.hpp"

#undef cuGetProcAddress
#undef cuDeviceGetUuid
#undef cuDevicePrimaryCtxRelease
#undef cuEventElapsedTime
#undef cuGraphInstantiate
extern "C" {

CUresult cuGetProcAddress(const char* name, void** call, int cuda_version, cuuint64_t flags) {
    CHECKED(cuGetProcAddress_v2(name, call, cuda_version, flags, nullptr));
    return *call == nullptr ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) { return cuDeviceGetUuid_v2(uuid, device); }
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return cuDevicePrimaryCtxRelease_v2(device); }
CUresult cuEventElapsedTime(float* time, CUevent start, CUevent end) { return cuEventElapsedTime_v2(time, start, end); }

CUresult cuGraphInstantiate(CUgraphExec* made, CUgraph graph) { return cuGraphInstantiateWithFlags(made, graph, 0); }

CUresult cuGraphInstantiate_v2(CUgraphExec* made, CUgraph graph) { return cuGraphInstantiate(made, graph); }

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                   const CUgraphNode** last_nodes, std::size_t* count) {
    return cuStreamGetCaptureInfo(stream, status, id, graph, last_nodes, nullptr, count);
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice device) {
    return cuCtxCreate(context, nullptr, flags, device);
}

CUresult cuCtxCreate_v3(CUcontext* context, CUexecAffinityParam* /*affinities*/, int /*count*/, unsigned flags,
                        CUdevice device) {
    return cuCtxCreate(context, nullptr, flags, device);
}
}
