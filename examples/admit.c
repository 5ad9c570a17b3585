/* An engine's admission check: admit MODEL DEVICE_GIB HOST_GIB */
#include <inttypes.h>
#include <loadproof.h>
#include <stdio.h>
#include <stdlib.h>

static loadproof_count gibibytes(const char* text) {
    return (loadproof_count){.is_set = true, .value = (uint64_t)strtoull(text, NULL, 10) << 30U};
}

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    const loadproof_plan_options machine = {
        .struct_size = sizeof machine, .device_free = gibibytes(argv[2]), .host_free = gibibytes(argv[3])};

    const loadproof_estimate* estimate = NULL;
    const loadproof_plan* plan = NULL;
    const loadproof_refusal* refusal = loadproof_estimate_path(argv[1], NULL, &estimate);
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
