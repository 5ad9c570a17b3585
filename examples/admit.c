/* An engine's admission check: admit MODEL CONTEXT DEVICE_GIB HOST_GIB */
#include <inttypes.h>
#include <loadproof.h>
#include <stdio.h>
#include <stdlib.h>

static const uint64_t gibibyte = UINT64_C(1) << 30U;

static loadproof_count count(const char* text, uint64_t unit) {
    return (loadproof_count){.is_set = true, .value = (uint64_t)strtoull(text, NULL, 10) * unit};
}

int main(int argc, char** argv) {
    if (argc != 5) return 2;
    const loadproof_estimate_options launch = {.struct_size = sizeof launch, .context = count(argv[2], 1)};
    const loadproof_plan_options machine = {
        .struct_size = sizeof machine, .device_free = count(argv[3], gibibyte), .host_free = count(argv[4], gibibyte)};

    const loadproof_estimate* estimate = NULL;
    const loadproof_plan* plan = NULL;
    const loadproof_refusal* refusal = loadproof_estimate_path(argv[1], &launch, &estimate);
    if (!refusal) refusal = loadproof_plan_launch(estimate, &machine, &plan);

    int status = 3;
    if (refusal) {
        printf("refused: %s\n", refusal->code);
    } else {
        for (size_t i = 0; i < plan->pool_count; ++i)
            printf("%s needs %" PRIu64 " bytes\n", plan->pools[i]->name, plan->pools[i]->need_bytes);
        puts(plan->verdict);
        status = plan->fits ? 0 : 1;
    }
    loadproof_free_plan(plan);
    loadproof_free_estimate(estimate);
    loadproof_free_refusal(refusal);
    return status;
}
