/* What fixtures need to know of this target: what 32-bit Power has, and vector registers. */
#pragma once

#include "../ppc/guest.h"

/* clang-format off */
#define PRESERVED_VECTORS(X) \
	X(v20, "v20") X(v21, "v21") X(v22, "v22") X(v23, "v23") X(v24, "v24") \
	X(v25, "v25") X(v26, "v26") X(v27, "v27") X(v28, "v28") X(v29, "v29") \
	X(v30, "v30") X(v31, "v31")
/* clang-format on */
