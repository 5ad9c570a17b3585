#include "case/expression.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/core.h>

#include "case/paths.hpp"

namespace loadproof::cases {
namespace {

using Number = std::int64_t;

struct Operator {
    std::string_view sign;
    int precedence;
    Number (*apply)(Number, Number);
};

template <class Operation>
Number apply(Number left, Number right) {
    return Operation()(left, right);
}

// A sign that starts another comes after it.
constexpr auto operators = std::to_array<Operator>({
    {"|", 1, apply<std::logical_or<>>},
    {"&", 2, apply<std::logical_and<>>},
    {"==", 3, apply<std::equal_to<>>},
    {"!=", 3, apply<std::not_equal_to<>>},
    {"<=", 3, apply<std::less_equal<>>},
    {">=", 3, apply<std::greater_equal<>>},
    {"<", 3, apply<std::less<>>},
    {">", 3, apply<std::greater<>>},
    {"+", 4, apply<std::plus<>>},
    {"-", 4, apply<std::minus<>>},
    {"*", 5, apply<std::multiplies<>>},
    {"/", 5, apply<std::divides<>>},
    {"%", 5, apply<std::modulus<>>},
});

class ExpressionParser {
public:
    ExpressionParser(std::string_view text, const Names& names) : rest_(text), names_(&names) {}

    Expression whole() {
        Expression expression = conditional();
        if (!rest_.empty()) reject("an operator");
        return expression;
    }

private:
    Expression conditional() {
        Expression condition = binary(1);
        if (!take("?")) return condition;
        const Expression then = then_comes(conditional(), ":");
        return [=, otherwise = conditional()](auto all) { return condition(all) != 0 ? then(all) : otherwise(all); };
    }

    Expression binary(int least_precedence) {
        for (Expression left = operand();;) {
            const auto* next = std::ranges::find_if(operators, [&](const Operator& each) {
                return each.precedence >= least_precedence && take(each.sign);
            });
            if (next == operators.end()) return left;
            left = [=, right = binary(next->precedence + 1)](auto all) { return next->apply(left(all), right(all)); };
        }
    }

    Expression operand() {
        if (take("!")) return [inner = operand()](auto all) { return Number{inner(all) == 0}; };
        if (take("(")) return then_comes(conditional(), ")");
        if (const bool is_least = take("min("); is_least || take("max(")) {
            const Expression left = then_comes(conditional(), ",");
            return [=, right = then_comes(conditional(), ")")](auto all) {
                return is_least ? std::min(left(all), right(all)) : std::max(left(all), right(all));
            };
        }
        const std::string_view word = rest_.substr(0, rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789"));
        const auto number = number_in(word);
        if (!number && !names_->contains(word)) reject("a number or a known name");
        rest_.remove_prefix(word.size());
        if (number) return [number](auto /*all*/) { return static_cast<Number>(*number); };
        return names_->find(word)->second;
    }

    Expression then_comes(Expression before, std::string_view sign) {
        if (!take(sign)) reject(sign);
        return before;
    }

    bool take(std::string_view sign) {
        while (rest_.starts_with(' ')) rest_.remove_prefix(1);
        const bool is_next = rest_.starts_with(sign);
        if (is_next) rest_.remove_prefix(sign.size());
        return is_next;
    }

    [[noreturn]] void reject(std::string_view wanted) const {
        throw std::invalid_argument(fmt::format("expected {} before '{}'", wanted, rest_));
    }

    std::string_view rest_;
    const Names* names_;
};

}  // namespace

Expression parse_expression(std::string_view text, const Names& names) { return ExpressionParser(text, names).whole(); }

}  // namespace loadproof::cases
