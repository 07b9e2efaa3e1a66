// Counts the words of a generated text, and prints the commonest.
//
// The table has too few buckets, which its profile gives away: same_word is called about forty
// times for each call of find_entry. Raise BUCKETS to 65536 and compare the two profiles.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// In a larger program these functions would be in several files, and so not inlined.
#define SEPARATE __attribute__((noinline))

enum {
	BUCKETS = 128,
	WORDS = 1000000,
	VOCABULARY = 20000,
	WORD_SIZE = 8,
};

struct entry {
	struct entry *next;
	char word[WORD_SIZE];
	long count;
};

static struct entry entries[VOCABULARY], *buckets[BUCKETS];
static size_t entry_count;

SEPARATE unsigned next_random(void)
{
	static unsigned long long state = 1;
	state = state * 6364136223846793005 + 1442695040888963407;
	return state >> 33;
}

// As in real text, a few words are common and most are rare.
SEPARATE void next_word(char word[WORD_SIZE])
{
	unsigned limit = 1 + next_random() % VOCABULARY;
	unsigned rank = next_random() % limit;
	size_t length = 0;
	do
		word[length++] = (char)('a' + rank % 26);
	while (rank /= 26);
	word[length] = '\0';
}

SEPARATE unsigned hash_word(const char *word)
{
	unsigned hash = 2166136261;
	for (; *word; word++)
		hash = (hash ^ (unsigned char)*word) * 16777619;
	return hash;
}

SEPARATE bool same_word(const struct entry *entry, const char *word)
{
	return strcmp(entry->word, word) == 0;
}

SEPARATE struct entry *find_entry(const char *word)
{
	struct entry **link = &buckets[hash_word(word) % BUCKETS];
	while (*link && !same_word(*link, word))
		link = &(*link)->next;
	if (!*link) {
		*link = &entries[entry_count++];
		snprintf((*link)->word, WORD_SIZE, "%s", word);
	}
	return *link;
}

SEPARATE void count_words(void)
{
	for (int i = 0; i < WORDS; i++) {
		char word[WORD_SIZE];
		next_word(word);
		find_entry(word)->count++;
	}
}

SEPARATE int by_count(const void *a, const void *b)
{
	const struct entry *left = a, *right = b;
	return (left->count < right->count) - (left->count > right->count);
}

int main(void)
{
	count_words();
	qsort(entries, entry_count, sizeof(*entries), by_count);
	printf("%zu different words; \"%s\" is the commonest\n", entry_count, entries[0].word);
	return 0;
}
