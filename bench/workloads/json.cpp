// JSON for Modern C++ (Debian's nlohmann-json3-dev) printing, parsing, flattening and patching a
// document. The argument is the number of rounds.
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

using nlohmann::json;

static json make_tree(int depth, unsigned &seed)
{
	seed = seed * 1103515245 + 12345;
	json node = {{"id", seed >> 16},
		     {"name", "node " + std::to_string(seed % 1000)},
		     {"weight", (seed % 10000) / 64.0},
		     {"tags", {true, nullptr, "leaf"}}};
	for (int i = 0; depth > 0 && i < 4; i++)
		node["children"].push_back(make_tree(depth - 1, seed));
	return node;
}

static size_t run_round(unsigned seed)
{
	json before = json::parse(make_tree(5, seed).dump(1));
	json after = json::from_cbor(json::to_cbor(make_tree(5, seed)));
	json changes = json::diff(before, after);
	return changes.size() + (before.patch(changes) == after) + after.flatten().size();
}

int main(int argc, char **argv)
try {
	size_t sum = 0;
	for (long round = argc > 1 ? strtol(argv[1], nullptr, 10) : 1; round > 0; round--)
		sum += run_round(round);
	printf("%zu\n", sum);
	return 0;
} catch (const std::exception &error) {
	fprintf(stderr, "%s\n", error.what());
	return 1;
}
