#include "oracle/bounded_json.hpp"

#include <set>

#include <nlohmann/json.hpp>

namespace loadproof::cases {
namespace {

using Json = nlohmann::ordered_json;

// The DOM finds keys by search and is read by recursion, so both are bounded before it is built.
class Bounds final : public nlohmann::json_sax<Json> {
public:
    explicit Bounds(std::size_t most_keys) : most_keys_(most_keys) {}

    bool start_object(std::size_t /*size*/) override { return enter(); }
    bool start_array(std::size_t /*size*/) override { return enter(); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }
    bool key(std::string& name) override {
        if (!keys_.back().insert(name).second) return object("repeats the key " + Json(name).dump());
        if (keys_.back().size() > most_keys_)
            return object("has an object with more than " + std::to_string(most_keys_) + " keys");
        return true;
    }
    bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& error) override {
        const std::string_view what = error.what();
        return object("is not JSON: " + std::string(what.substr(what.find("] ") + 2, 200)));
    }

    bool null() override { return true; }
    bool boolean(bool /*value*/) override { return true; }
    bool number_integer(std::int64_t /*value*/) override { return true; }
    bool number_unsigned(std::uint64_t /*value*/) override { return true; }
    bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
    bool string(std::string& /*value*/) override { return true; }
    bool binary(binary_t& /*value*/) override { return true; }

    [[nodiscard]] const std::string& objection() const { return objection_; }

private:
    bool object(std::string why) {
        objection_ = std::move(why);
        return false;
    }
    bool enter() {
        if (keys_.size() == 16) return object("nests too deeply");
        keys_.emplace_back();
        return true;
    }
    bool leave() {
        keys_.pop_back();
        return true;
    }

    std::size_t most_keys_;
    std::vector<std::set<std::string>> keys_;
    std::string objection_;
};

}  // namespace

bool is_plain_json(std::string_view text, std::size_t most_keys) {
    Bounds bounds(most_keys);
    return !text.contains('\0') && Json::sax_parse(text, &bounds);  // The parser takes a NUL for the end.
}

std::expected<Json, std::string> parse_bounded_json(std::string_view text) {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
        return std::unexpected("the file is saved as UTF-16, and must be UTF-8");
    Bounds bounds(64);
    if (!Json::sax_parse(text, &bounds)) return std::unexpected("the file " + bounds.objection());
    return std::expected<Json, std::string>(std::in_place, Json::parse(text));
}

}  // namespace loadproof::cases
