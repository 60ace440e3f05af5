// input: stdin 35
// verdict: robust
// packages: libgif-dev
// cflags: -lgif
// only: x86-64 O2
// witness: 47494638396101000100800000000000ff00002c00000000010001000002024c01003b
// An image whose first pixel is red.
#include "case.h"
#include <gif_lib.h>

static unsigned char file[35];
static int used;

static int supply(GifFileType *gif, GifByteType *to, int count) {
    if (count > (int)sizeof file - used) return 0;
    memcpy(to, file + used, count);
    used += count;
    return count;
}

int main(void) {
    fill(file, sizeof file);
    GifFileType *gif = DGifOpen(NULL, supply, NULL);
    if (!gif || DGifSlurp(gif) != GIF_OK || !gif->SColorMap) return 0;
    int pixel = gif->SavedImages[0].RasterBits[0];
    if (pixel == 1 && gif->SColorMap->Colors[pixel].Red == 255) bug();
    return 0;
}
