#include "remote/retry.hpp"

#include <gtest/gtest.h>

namespace loadproof {
namespace {

// The waits, in seconds, until a server that keeps giving this reply is given up.
std::vector<std::int64_t> waits_after(const HttpReply& reply, bool server_has_answered = true) {
    std::vector<std::int64_t> waits;
    Retries retries;
    while (const auto wait = retries.after(reply, server_has_answered))
        waits.push_back(std::chrono::ceil<std::chrono::seconds>(*wait).count());
    return waits;
}

HttpReply rate_limited(const std::string& limit) { return {.status = 429, .headers = {{"ratelimit", limit}}}; }

using Waits = std::vector<std::int64_t>;

TEST(Retries, BackOffAsTheHubsClientDoes) {
    EXPECT_EQ(waits_after({.status = 503}), (Waits{1, 2, 4, 8, 8}));
    EXPECT_EQ(waits_after({.failure = "refused"}, false), Waits{1});
}

TEST(Retries, WaitOutAWholeWindowAndNoMore) {
    EXPECT_EQ(waits_after(rate_limited(R"("api";r=0;t=300)")), Waits(5, 301));
    EXPECT_EQ(waits_after(rate_limited(R"("api";r=0;t=301)")), Waits());
    EXPECT_EQ(waits_after(rate_limited(R"("api";r=0;t=18446744073709551615)")), Waits());
}

TEST(Retries, WaitOnlyForTheLimitThatIsUsedUp) {
    EXPECT_EQ(waits_after(rate_limited(R"("api";r=480;t=240)")).front(), 1);
    EXPECT_EQ(waits_after(rate_limited(R"("api";r=480;t=240, "resolvers"; r=0; t=55)")).front(), 56);
}

TEST(Retries, SpendLittleOnSilence) {
    using namespace std::chrono_literals;
    EXPECT_EQ(waits_after({.timed_out = true, .silence = 10s}).size(), 1);
    EXPECT_EQ(waits_after({.timed_out = true, .silence = 30s}).size(), 0);
}

}  // namespace
}  // namespace loadproof
