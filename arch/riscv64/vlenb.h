/* The vector length in bytes, from which CFI computes the size of a frame that holds vectors. */
#pragma once

enum {
	CSR_VLENB = 0xc22,
	DWARF_VLENB = 4096 + CSR_VLENB, /* the psABI numbers every CSR so */
};
