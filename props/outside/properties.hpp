#pragma once

#include <memory>
#include <vector>

#include "outside/estimator.hpp"
#include "outside/terms.hpp"
#include "runner/property.hpp"

namespace loadproof::outside {

// The laws for someone else's estimator, named like "gguf.bank_bytes.exact". Each case is written to a fresh path.
[[nodiscard]] std::vector<runner::Property> properties_of(const std::shared_ptr<Estimator>& estimator,
                                                          const Terms& terms);

// What is passed for {}: the folder for safetensors, the first part of a GGUF, the file of a table.
[[nodiscard]] std::string path_within(const cases::Case& example);

// A stored case as such an estimator would meet it, without what only our own flags can ask.
[[nodiscard]] cases::Case as_asked_outside(cases::Case example, const Terms& terms);

}  // namespace loadproof::outside
