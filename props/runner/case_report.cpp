#include "runner/case_report.hpp"

#include <stdexcept>
#include <system_error>

#include "case/model_facts.hpp"
#include "runner/worker.hpp"

namespace loadproof::runner {

static_assert(std::is_trivially_copyable_v<CaseReport>);

CaseSize size_of(const Case& example) {
    CaseSize size{.files = 1,
                  .bytes = static_cast<std::uint64_t>(std::min<cases::Wide>(cases::bulk_bytes(example), UINT64_MAX))};
    if (const cases::SafetensorsModel* model = example.safetensors()) {
        size.files = model->shards.size() + model->strays.size();
        if (model->experts) size.layers = model->experts->layers;
        if (model->experts) size.tensors = size.layers * 3 * (model->experts->stacked ? 1 : model->experts->experts);
        for (const auto* files : {&model->shards, &model->strays}) {
            for (const cases::Shard& file : *files) {
                for (const cases::Tensor& tensor : file.tensors) size.tensors += tensor.copies;
            }
        }
        return size;
    }
    if (example.gguf() != nullptr) size.files = example.gguf()->parts;
    size.layers = example.geometry()->layers.size();
    for (const cases::Layer& layer : example.geometry()->layers)
        size.tensors += layer.gate.empty() || layer.fused ? 2U : 3U;
    return size;
}

CaseReport CaseReport::of_failure(const Failure& failure) {
    CaseReport report{
        .status = Status::failed, .fault = failure.fault, .expected = failure.expected, .got = failure.got};
    failure.detail.copy(report.detail.data(), report.detail.size() - 1);
    return report;
}

CaseReport CaseReport::of_error(std::string_view message) {
    CaseReport report{.status = Status::harness_error};
    message.copy(report.detail.data(), report.detail.size() - 1);
    return report;
}

void CaseReport::describe(const Case& example) {
    traits = cases::traits_of(example);
    size = size_of(example);
}

Outcome CaseReport::outcome() const {
    if (status == Status::harness_error) throw std::runtime_error(detail.data());
    if (status == Status::held) return {};
    return std::unexpected(Failure{.fault = fault, .detail = detail.data(), .expected = expected, .got = got});
}

CaseReport run_case(const Property& property, const Case& example) {
    try {
        const Outcome outcome = property.on(example);
        return outcome ? CaseReport{} : CaseReport::of_failure(outcome.error());
    } catch (const Interrupted& error) {
        return CaseReport::of_error(error.what());
    } catch (const std::system_error& error) {
        return CaseReport::of_error(error.what());
    } catch (const std::exception& error) {
        return CaseReport::of_failure({.fault = Fault::crash, .detail = fmt::format("it threw: {}", error.what())});
    }
}

}  // namespace loadproof::runner
