#include "runner/case_report.hpp"

#include <stdexcept>
#include <system_error>

#include "runner/worker.hpp"

namespace loadproof::runner {

static_assert(std::is_trivially_copyable_v<CaseReport>);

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
    if (status != Status::failed) return {};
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
