// A context holds a GPU's reserve, and takes its allocations with it when it ends.
#include "driver/driver.hpp"

namespace loadproof::stand_in {
namespace {

struct PrimaryContext {
    CUctx_st context;
    int retains = 0;
};

constinit std::mutex primary_mutex;
constinit std::array<PrimaryContext, ledger::most_gpus> primaries;
constinit std::array<std::atomic<int>, ledger::most_gpus> contexts_on_gpu{};

// It has no destructor, since programs call the driver after their threads' have run.
struct ContextStack {
    std::array<CUcontext, 64> contexts{};
    std::size_t depth = 0;
};

constinit thread_local ContextStack stack;

CUresult start_context(CUdevice device, CUctx_st& context) {
    context.device = device;
    CHECKED(gpu_of(device, context.gpu));
    ++contexts_on_gpu.at(context.gpu);
    return result_of(Books::ask({.verb = ledger::Verb::attach, .block = {.gpu = context.gpu}}));
}

CUresult empty_context(const CUctx_st& context) {
    const ledger::Block owner{.gpu = context.gpu, .context = reinterpret_cast<std::uintptr_t>(&context)};
    return result_of(Books::ask({.verb = ledger::Verb::destroy_context, .block = owner}));
}

CUresult end_context(const CUctx_st& context) {
    CHECKED(empty_context(context));
    if (--contexts_on_gpu.at(context.gpu) > 0) return CUDA_SUCCESS;
    return result_of(Books::ask({.verb = ledger::Verb::detach, .block = {.gpu = context.gpu}}));
}

template <class Work>
CUresult with_primary(CUdevice device, const Work& work) {
    std::uint32_t gpu = 0;
    CHECKED(gpu_of(device, gpu));
    const std::scoped_lock lock(primary_mutex);
    return work(primaries.at(gpu));
}

}  // namespace

CUresult current_context(CUcontext& context) {
    std::uint32_t first = 0;
    CHECKED(gpu_of(0, first));
    return stack.depth == 0 ? CUDA_ERROR_INVALID_CONTEXT : give(&context, stack.contexts.at(stack.depth - 1));
}

}  // namespace loadproof::stand_in

using namespace loadproof::stand_in;

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    return with_primary(device, [=](PrimaryContext& primary) {
        if (primary.retains == 0) {
            CHECKED(start_context(device, primary.context));
        }
        ++primary.retains;
        return give(context, &primary.context);
    });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    return with_primary(device, [](PrimaryContext& primary) {
        if (primary.retains == 0) return CUDA_ERROR_INVALID_CONTEXT;
        return --primary.retains == 0 ? end_context(primary.context) : CUDA_SUCCESS;
    });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    return with_primary(device, [](const PrimaryContext& primary) { return empty_context(primary.context); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
    return with_primary(device, [=](const PrimaryContext& primary) {
        CHECKED(give(flags, 0));
        return give(is_active, primary.retains > 0 ? 1 : 0);
    });
}

// Each is kept for ever, so that a stale handle on some thread's stack still leads somewhere.
CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* /*parameters*/, unsigned /*flags*/, CUdevice device) {
    CUctx_st started;
    CHECKED(start_context(device, started));
    CHECKED(give(context, new CUctx_st(started)));
    return cuCtxPushCurrent(*context);
}

CUresult cuCtxDestroy(CUcontext context) {
    if (context == nullptr) return CUDA_ERROR_INVALID_VALUE;
    if (stack.depth > 0 && stack.contexts.at(stack.depth - 1) == context) --stack.depth;
    return end_context(*context);
}

CUresult cuCtxPushCurrent(CUcontext context) {
    if (context == nullptr || stack.depth == stack.contexts.size()) return CUDA_ERROR_INVALID_VALUE;
    stack.contexts.at(stack.depth++) = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* popped) {
    CUcontext context = nullptr;
    CHECKED(current_context(context));
    --stack.depth;
    return popped == nullptr ? CUDA_SUCCESS : give(popped, context);
}

CUresult cuCtxSetCurrent(CUcontext context) {
    if (stack.depth > 0) --stack.depth;
    return context == nullptr ? CUDA_SUCCESS : cuCtxPushCurrent(context);
}

CUresult cuCtxGetCurrent(CUcontext* context) {
    return give(context, stack.depth == 0 ? nullptr : stack.contexts.at(stack.depth - 1));
}

CUresult cuCtxGetDevice(CUdevice* device) {
    CUcontext context = nullptr;
    CHECKED(current_context(context));
    return give(device, context->device);
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
    return context == nullptr ? cuCtxGetDevice(device) : give(device, context->device);
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = -5;
    return CUDA_SUCCESS;
}
