// What names a remote model, and how a server is asked for it.
#include <fstream>

#include "draw.hpp"
#include "remote/locate.hpp"
#include "remote/ollama_manifest.hpp"
#include "remote/retry.hpp"
#include "subjects/scratch_folder.hpp"

namespace loadproof::properties {
namespace {

using namespace std::chrono_literals;

std::string plain_name() { return 'n' + text_of("aZ9-_.", 0, 3); }

RC_GTEST_PROP(Addresses, OfTheHubReadAlikeInEverySpelling, ()) {
    const std::string repository = plain_name() + '/' + plain_name();
    const std::string revision = any_text({"main", "v1.0", "a/b", "refs/pr/7"});
    const std::string path = any_text({"", "model.gguf", "a b/c/d.json"});
    const std::string kind = any_text({"models", "models", "datasets", "spaces"});
    const std::string start = (kind == "models" && one_in(2) ? "" : kind + '/') + repository;
    const std::string typed = revision == "refs/pr/7" && one_in(2) ? revision : percent_encoded(revision);
    const bool is_bare = revision == "main" && path.empty() && one_in(2);
    const Url endpoint = Url::parse("http://mirror:81" + any_text({"/hub", "/a/b"})).value();
    const std::string page = any_text({"/tree", "/blob", "/resolve", "/raw", "/blame"});
    const std::string url =
        fmt::format("{}/{}{}", any_of<std::string>({endpoint.text(), "https://hf.co", "https://HuggingFace.co"}), start,
                    is_bare ? any_of<std::string>({"", page})
                            : fmt::format("{}/{}/{}?a=b", page, typed, percent_encoded(path, "/")));
    for (const auto& address : {HubAddress::of(Url::parse(url).value(), endpoint),
                                HubAddress::parse(fmt::format("{}{}{}/{}", any_text({"hf:", "hf://"}), start,
                                                              is_bare ? "" : '@' + typed, path))}) {
        HOLDS(address.has_value());
        HOLDS(std::tie(address->repository, address->revision, address->path, address->kind) ==
              std::tie(repository, revision, path, kind));
    }
    HOLDS(!HubAddress::parse(any_text({"hf:a", "hf:", "hf:.a/b", "hf:a/.b", "hf:a/b@", "hf:a/b@..", "hf:a b/c"})));
    const std::string elsewhere = any_of<std::string>(
        {any_text({"http://a", "http://z"}) + endpoint.path + "/a/b", endpoint.text() + "x/a/b", "https://hf.co/a",
         "https://hf.co/a/b/c/d", endpoint.text() + "/a/" + any_text({"b.json", "b.gguf", "sha256-0", "b/"})});
    HOLDS(!HubAddress::of(Url::parse(elsewhere).value(), endpoint));
}

RC_GTEST_PROP(Addresses, OfOllamaTakeTheirDefaultsFromTheLeft, ()) {
    OllamaName name{.model = plain_name()};
    std::string typed = name.model;
    const std::uint64_t parts = between(1, 4);
    if (parts >= 2) typed = (name.owner = plain_name()) + '/' + typed;
    if (parts >= 3) typed = (name.host = plain_name() + any_text({"", ":81"})) + '/' + typed;
    if (parts >= 4) typed = (name.scheme = "http") + "://" + typed;
    if (one_in(2)) typed += ':' + (name.tag = plain_name());
    const OllamaName read = OllamaName::parse("ollama:" + typed).value();
    HOLDS(std::tie(read.scheme, read.host, read.owner, read.model, read.tag) ==
          std::tie(name.scheme, name.host, name.owner, name.model, name.tag));
    HOLDS(!OllamaName::parse("ollama:" + any_text({"", "a:", ".a", "-a", "../a", "a:b c", "a b/c/d", "ftp://a/b/c"})));
}

RC_GTEST_PROP(Addresses, AreShownWithoutTheirSecrets, ()) {
    const std::string scheme = any_text({"http://", "https://"});
    const std::string name = text_of("a %?#/\xC3", 1, 5);
    const std::string path = "/p" + percent_encoded(name, "/");
    const std::string query = any_text({"", "?key=1"});
    const Url url =
        Url::parse(in_any_case(scheme) + any_text({"", "me:word@"}) + "host:81" + path + query + "#top").value();
    HOLDS(url.shown() == scheme + "host:81" + path && url.query == query && url.is_secure() == scheme.contains('s'));
    HOLDS(percent_decoded(url.path) == "/p" + name);
    HOLDS(url.resolve("//other/a").value().text() == scheme + "other/a");
    HOLDS(!url.resolve(any_text({"", "file:///etc/passwd", "ftp://host/a"})));
    const std::string no_escape = any_text({"%", "%4", "%4x", "a41"});
    HOLDS(percent_decoded(no_escape) == no_escape);
}

// huggingface_hub's constants.py has the order of these variables.
RC_GTEST_PROP(Addresses, TakeTheHubsSettingsAsItsClientDoes, ()) {
    const subjects::ScratchFolder scratch;
    std::map<std::string, std::string> set{{"HOME", scratch.path()}, {"PLACE", scratch.path()}};
    const auto sometimes = [&set](const char* name, const std::string& value) {
        return !(set[name] = one_in(2) ? value : "").empty();
    };
    const auto folder = [](const char* name) { return any_text({"~/", "$PLACE/", "${PLACE}/"}) + name; };
    std::filesystem::path home = scratch.path() / ".cache/huggingface";
    if (sometimes("XDG_CACHE_HOME", folder("xdg"))) home = scratch.path() / "xdg/huggingface";
    if (sometimes("HF_HOME", folder("$UNSET_NAME"))) home = scratch.path() / "$UNSET_NAME";
    std::filesystem::path cache = home / "hub";
    if (sometimes("HUGGINGFACE_HUB_CACHE", folder("old"))) cache = scratch.path() / "old";
    if (sometimes("HF_HUB_CACHE", folder("new"))) cache = scratch.path() / "new";
    std::filesystem::create_directories(home);
    std::ofstream(sometimes("HF_TOKEN_PATH", folder("kept")) ? scratch.path() / "kept" : home / "token")
        << " saved\r\n";
    std::string token = "saved";
    if (sometimes("HUGGING_FACE_HUB_TOKEN", "old")) token = "old";
    if (sometimes("HF_TOKEN", "new\n")) token = "new";
    if (sometimes("HF_HUB_DISABLE_IMPLICIT_TOKEN", in_any_case(any_text({"1", "on", "yes", "true"})))) token.clear();
    bool is_offline = sometimes("TRANSFORMERS_OFFLINE", "1");
    if (sometimes("HF_HUB_OFFLINE", any_text({"0", "1"}))) is_offline = set["HF_HUB_OFFLINE"] == "1";
    const auto seconds = any_of<std::int64_t>({1, 30, 31});
    const bool has_a_timeout = sometimes("HF_HUB_DOWNLOAD_TIMEOUT", std::to_string(seconds));
    const bool has_a_mirror = sometimes("HF_ENDPOINT", "http://mirror/a" + any_text({"", "/", "//"}));

    const Environment environment(set);
    const HubSettings settings = HubSettings::from_environment().value();
    HOLDS(settings.cache_folder == cache.native() && settings.token == token && settings.is_offline == is_offline);
    HOLDS(settings.timeout == std::chrono::seconds(has_a_timeout ? std::min<std::int64_t>(seconds, 30) : 10));
    HOLDS(settings.endpoint.text() == (has_a_mirror ? "http://mirror/a" : "https://huggingface.co"));
}

// It gives its replies in turn, and then success.
class Script final : public Transport {
public:
    std::vector<HttpReply> exchange(std::span<const HttpRequest> requests) override {
        std::vector<HttpReply> given;
        bursts.push_back(requests.size());
        for (const HttpRequest& request : requests) {
            given.push_back(asked.size() < replies.size() ? replies[asked.size()] : HttpReply{.status = 200});
            asked.push_back(request);
        }
        return given;
    }
    void wait(std::chrono::milliseconds time) override { waited += time; }

    std::vector<HttpReply> replies;
    std::vector<HttpRequest> asked;
    std::vector<std::size_t> bursts;
    std::chrono::milliseconds waited{0};
    std::size_t announcements = 0;
};

Result<void> fetch_from(const std::shared_ptr<Script>& script, std::size_t files = 1) {
    const Url hub{.origin = "https://hub", .path = "/a"};
    std::vector downloads(files, Download{.name = "a", .request = {.url = hub}});
    const auto announce = [&script](const std::string& /*why*/) { ++script->announcements; };
    return HttpClient(script, {.endpoint = hub, .token = "secret", .announce_wait = announce}).fetch(downloads);
}

RC_GTEST_PROP(Servers, AreFollowedThroughTenRedirectsAndOnlyTheHubGetsTheToken, ()) {
    const auto script = std::make_shared<Script>();
    const auto redirects = any_of<std::size_t>({1, 2, 10, 11});
    const bool is_less_secure = one_in(4);
    while (script->replies.size() < redirects) {
        const std::string location = is_less_secure ? "http://hub/a" : any_text({"//hub/b", "//files/b", "c"});
        script->replies.push_back({.status = any_of({301, 302, 303, 307, 308}), .headers = {{"location", location}}});
    }
    const bool arrives = redirects <= 10 && !is_less_secure;
    HOLDS(fetch_from(script).has_value() == arrives);
    HOLDS(!arrives || script->asked.size() == redirects + 1);
    for (const HttpRequest& request : script->asked)
        HOLDS(request.token.empty() == (request.url.origin != "https://hub"));
    HOLDS(script->waited == 0s && script->announcements == 0U);
}

RC_GTEST_PROP(Servers, AreTriedFiveTimesMoreAndWaitedForAsTheyAsk, ()) {
    const auto script = std::make_shared<Script>();
    std::chrono::seconds due{0};
    bool is_too_long = false;
    for (const std::size_t failures = between(1, 6); script->replies.size() < failures;) {
        HttpReply reply{.status = any_of({408, 429, 500, 502, 503, 599})};
        auto wait = std::chrono::seconds(std::min(1 << script->replies.size(), 8));
        if (one_in(4)) reply.headers["retry-after"] = std::to_string((wait = any_of({1s, 20s, 301s, 302s})).count());
        if (one_in(8)) {
            reply.headers["retry-after"] = "Sun, 06 Nov 1994 08:49:37 GMT";
            wait = 0s;
        }
        if (one_in(3)) {
            const std::uint64_t left = between(0, 1);
            reply.headers["ratelimit"] = fmt::format(R"("api";r=9;t=240, "resolvers"; r={}; t=55)", left);
            if (left == 0 && reply.status == 429) wait = 56s;
        }
        is_too_long = is_too_long || wait > 301s;
        due += wait;
        script->replies.push_back(reply);
    }
    const bool arrives = script->replies.size() <= 5 && !is_too_long;
    HOLDS(fetch_from(script).has_value() == arrives);
    HOLDS(!arrives || (script->waited == due && (script->announcements > 0) == (due > 0s)));

    const auto settled = std::make_shared<Script>();
    settled->replies = {{.status = any_of({200, 304, 400, 404, 499, 501})}};
    HOLDS(fetch_from(settled).has_value() && settled->asked.size() == 1U);
}

RC_GTEST_PROP(Servers, ThatAreSilentOrOverloadedAreAskedLess, ()) {
    const auto silent = std::make_shared<Script>();
    const HttpReply silence{.timed_out = !one_in(3), .silence = any_of({20s, 21s})};
    const bool was_heard = one_in(2);
    if (was_heard) silent->replies.push_back({.status = 503});
    const std::size_t before = silent->replies.size();
    silent->replies.resize(9, silence);
    HOLDS(!fetch_from(silent));
    const std::size_t after_silence = before + (silence.silence > 20s ? 1 : 2);
    HOLDS(silent->asked.size() == (silence.timed_out ? after_silence : (was_heard ? 6 : 2)));

    const auto busy = std::make_shared<Script>();
    const std::size_t files = between(2, 20);
    const int status = any_of({429, 503, 500, 0});
    busy->replies.resize(files, {.status = status});
    HOLDS(fetch_from(busy, files).has_value() && busy->asked.size() == 2 * files);
    HOLDS(busy->bursts.at(1) == (status == 500 ? files : std::min<std::size_t>(files / 2, 8)));
}

RC_GTEST_PROP(Servers, ThatRefuseAreToldApartFromAMissingModel, ()) {
    const auto [status, header, value, code,
                words] = any_of<std::tuple<int, const char*, const char*, Code, const char*>>({
        {403, "x-error-code", "GatedRepo", Code::io_error, "gated"},
        {404, "x-error-code", "RevisionNotFound", Code::missing_file, "no such revision"},
        {404, "x-error-code", "RepoNotFound", Code::missing_file, "no such repository"},
        {403, "x-error-code", "EgressLimitReached", Code::io_error, "allowance"},
        {401, "x-error-message", "Invalid credentials in Authorization header", Code::io_error, "rejects your token"},
        {403, "x-error-message", "Access to this resource is disabled.", Code::io_error, "disabled"},
        {401, "server", "secret", Code::missing_file, "no such repository"},
        {404, "server", "secret", Code::missing_file, "HTTP 404"},
        {403, "server", "secret", Code::io_error, "forbidden"},
        {any_of({400, 402, 418}), "server", "secret", Code::io_error, "cannot fetch"},
    });
    const auto script = std::make_shared<Script>();
    script->replies = {{.status = status, .headers = {{header, value}}}};
    const Refusal refusal =
        locate_remote("hf:a/b", script, {.endpoint = {.origin = "https://hub"}, .token = "secret"}).error();
    HOLDS(refusal.code == code && refusal.message.contains(words) && !refusal.message.contains("secret"));
}

}  // namespace
}  // namespace loadproof::properties
