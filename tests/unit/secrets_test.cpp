#include "report/secrets.hpp"

#include <gtest/gtest.h>

namespace loadproof {
namespace {

TEST(Secrets, AreKnownByTheirForm) {
    for (const std::string_view text :
         {"PGPASSWORD=SECRET1", "--hfToken SECRET1", "--openai-key=SECRET1", "X-Api-Key: SECRET1", "password: SECRET1",
          R"({"api_key": "SECRET1"})", "Authorization: Basic SECRET1", "https://me:SECRET1@host/a?signed=SECRET1"}) {
        const std::string hidden = Secrets().hidden_in(text);
        EXPECT_FALSE(hidden.contains("SECRET")) << hidden;
        EXPECT_EQ(hidden.size(), text.size());
    }
}

TEST(Secrets, OfACommandAreKnownWhereverTheyTurnUp) {
    const std::vector<std::string> command{"curl", "-u", "me:SECRET1", "--pass", "SECRET 2"};
    const Secrets secrets(command);
    EXPECT_EQ(secrets.hidden_in(command), (std::vector<std::string>{"curl", "-u", "me:xxxxxxx", "--pass", "xxxxxxxx"}));
    EXPECT_EQ(secrets.hidden_in("denied for SECRET1"), "denied for xxxxxxx");
}

TEST(Secrets, LeaveOtherTextAlone) {
    for (const std::string_view text :
         {"EOS token: 2", "--max-tokens 100000", "missing key: general.name", "--key name", "--cache-key nightly",
          R"(HF_TOKEN="$HF_TOKEN")", "https://host:8080/a"})
        EXPECT_EQ(Secrets().hidden_in(text), text);
}

}  // namespace
}  // namespace loadproof
