/* No frame chain: ARM and Thumb code, GCC and Clang each lay theirs out differently. */
#include "arch/fallback.h"

/* clang-format off */
#define HIGH    4, 0xe28fc600, 0xffffff00, 14 /* add ip, pc, #N << 20 */
#define MIDDLE  4, 0xe28cca00, 0xffffff00, 14 /* add ip, ip, #N << 12 */
#define JUMP    4, 0xe5bcf000, 0xfffff000, 14 /* ldr pc, [ip, #N]! */

static const struct plt_stub stubs[] = {
	{{{HIGH}, {MIDDLE}, {JUMP}}},
};

static const struct regset_run live_regs[] = {
	{NT_PRSTATUS, 0, 4, 0, 16},
	{0},
};
/* clang-format on */

const struct fallback fallback_arm = {
	FALLBACK_STUBS(stubs),
	.live_regs = live_regs,
};
