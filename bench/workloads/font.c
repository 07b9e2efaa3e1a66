// stb_truetype (Debian's libstb-dev) measuring, kerning and drawing small text, as a user interface
// does. The argument is the number of rounds.
#include <stdio.h>
#include <stdlib.h>
#ifndef __clang_analyzer__
#define STB_TRUETYPE_IMPLEMENTATION
#endif
#include <stb/stb_truetype.h>

#define FONT "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"

enum {
	FIRST = 0x20,
	LAST = 0x250,
	CELL = 32,
};

static long draw(const stbtt_fontinfo *font, int letter, float scale)
{
	unsigned char pixels[CELL * CELL] = {0};
	stbtt_MakeCodepointBitmap(font, pixels, CELL, CELL, CELL, scale, scale, letter);
	return pixels[4 * CELL + 2];
}

static long measure_pairs(const stbtt_fontinfo *font, int letter)
{
	long width = 0;
	for (int next = 'a'; next <= 'z'; next++) {
		int advance, bearing;
		stbtt_GetCodepointHMetrics(font, next, &advance, &bearing);
		width += advance + stbtt_GetCodepointKernAdvance(font, letter, next);
	}
	return width;
}

int main(int argc, char **argv)
{
	static unsigned char data[4 << 20];
	stbtt_fontinfo font;
	FILE *file = fopen(FONT, "rb");
	if (!file || !fread(data, 1, sizeof(data), file) || !stbtt_InitFont(&font, data, 0)) {
		perror(FONT);
		return 1;
	}
	fclose(file);

	long sum = 0;
	for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 1; round > 0; round--) {
		float scale = stbtt_ScaleForPixelHeight(&font, 10 + round % 8);
		for (int letter = FIRST; letter < LAST; letter++)
			sum += draw(&font, letter, scale) + measure_pairs(&font, letter);
	}
	printf("%ld\n", sum);
	return 0;
}
