// A graph does nothing when it is launched. Each instance takes some memory.
#include <memory>

#include "driver/driver.hpp"

struct CUgraphExec_st {
    loadproof::stand_in::Allowance allowance;
};

using namespace loadproof::stand_in;

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
    return graph == nullptr ? CUDA_ERROR_INVALID_VALUE : give(graph, new CUgraph_st);
}

CUresult cuGraphDestroy(CUgraph graph) {
    if (graph == nullptr) return CUDA_ERROR_INVALID_VALUE;
    graph->nodes.clear();
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* /*before*/, std::size_t /*count*/,
                              const CUDA_KERNEL_NODE_PARAMS* parameters) {
    if (graph == nullptr || parameters == nullptr) return CUDA_ERROR_INVALID_VALUE;
    return give(node, &graph->nodes.emplace_back(*parameters));
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
    if (graph == nullptr || count == nullptr) return CUDA_ERROR_INVALID_VALUE;
    for (std::size_t at = 0; nodes != nullptr && at < *count; ++at)
        nodes[at] = at < graph->nodes.size() ? &graph->nodes[at] : nullptr;
    return give(count, nodes == nullptr ? graph->nodes.size() : std::min(*count, graph->nodes.size()));
}

CUresult cuGraphNodeGetType(CUgraphNode /*node*/, CUgraphNodeType* type) {
    return give(type, CU_GRAPH_NODE_TYPE_KERNEL);
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
    return give(parameters, node->parameters);
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* parameters) {
    return give(&node->parameters, *parameters);
}

CUresult cuGraphInstantiate(CUgraphExec* made, CUgraph graph, unsigned long long /*flags*/) {
    if (made == nullptr || graph == nullptr) return CUDA_ERROR_INVALID_VALUE;
    auto instance = std::make_unique<CUgraphExec_st>();
    CHECKED(allow_for_a_graph(instance->allowance, graph->launches + graph->nodes.size()));
    return give(made, instance.release());
}

CUresult cuGraphInstantiateWithParams(CUgraphExec* made, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return cuGraphInstantiate(made, graph, parameters->flags);
}

CUresult cuGraphExecUpdate(CUgraphExec /*instance*/, CUgraph /*graph*/, CUgraphExecUpdateResultInfo* outcome) {
    return give(outcome, {.result = CU_GRAPH_EXEC_UPDATE_SUCCESS});
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
    delete instance;
    return CUDA_SUCCESS;
}
