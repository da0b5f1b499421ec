/* Where QEMU has the registers of 64-bit Power, in either byte order. */
#pragma once

#include "arch/machine.h"

static const struct reg_bank banks[] = {
	{0, 32, 0, 0, 8},	    /* r0-r31 */
	{DWARF_PC, 1, 64, 256, 8},  /* nip */
	{65, 2, 67, 276, 8},	    /* lr, ctr */
	{32, 32, 71, NOT_IN_G, 0},  /* f0-f31 */
	{77, 32, 104, NOT_IN_G, 0}, /* v0-v31 */
	{68, 1, 66, 272, 4},	    /* cr0 */
	{69, 1, 66, 272, 4},	    /* cr1 */
	{70, 1, 66, 272, 4},	    /* cr2 */
	{71, 1, 66, 272, 4},	    /* cr3 */
	{72, 1, 66, 272, 4},	    /* cr4 */
	{73, 1, 66, 272, 4},	    /* cr5 */
	{74, 1, 66, 272, 4},	    /* cr6 */
	{75, 1, 66, 272, 4},	    /* cr7 */
};
