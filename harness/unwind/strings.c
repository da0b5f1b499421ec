/* The text for each public enum. */
#include "harness/base/macros.h"
#include "harness/unwind/framecheck.h"

static const char *pick(const char *const *texts, size_t count, unsigned value)
{
	return value < count ? texts[value] : "unknown";
}

const char *fc_status_string(enum fc_status status)
{
	static const char *const texts[] = {
		[FC_OK] = "success",
		[FC_ERROR_MEMORY] = "out of memory",
		[FC_ERROR_ARGUMENT] = "invalid argument",
		[FC_ERROR_UNSUPPORTED] = "not supported by this release of libframecheck",
		[FC_ERROR_ARCH] = "unknown or mismatched architecture",
		[FC_ERROR_SYSTEM] = "system error",
		[FC_ERROR_FORMAT] = "not the ELF file that is mapped",
		[FC_ERROR_NOT_FOUND] = "unknown id",
		[FC_ERROR_GONE] = "gone",
		[FC_ERROR_TIMEOUT] = "the thread did not stop in time",
	};

	return pick(texts, ARRAY_LEN(texts), status);
}

const char *fc_stop_string(enum fc_stop stop)
{
	static const char *const texts[] = {
		[FC_STOP_NONE] = "no walk",
		[FC_STOP_END_OF_STACK] = "end of stack",
		[FC_STOP_STACK_CUT] = "stack cut short",
		[FC_STOP_NO_CFI] = "no CFI",
		[FC_STOP_REGISTER_MISSING] = "register missing",
		[FC_STOP_LOOP] = "loop",
		[FC_STOP_BAD_CFI] = "bad CFI",
		[FC_STOP_FRAME_LIMIT] = "frame limit",
		[FC_STOP_CALLBACK] = "stopped by the callback",
	};

	return pick(texts, ARRAY_LEN(texts), stop);
}

const char *fc_method_string(enum fc_method method)
{
	static const char *const texts[] = {
		[FC_METHOD_REGISTERS] = "registers",
		[FC_METHOD_CFI] = "CFI",
		[FC_METHOD_SIGNAL_TRAMPOLINE] = "signal trampoline",
		[FC_METHOD_PLT] = "PLT stub",
		[FC_METHOD_FRAME_POINTER] = "frame pointer",
		[FC_METHOD_POPPED_SLOT] = "popped slot",
	};

	return pick(texts, ARRAY_LEN(texts), method);
}

const char *fc_version(void)
{
	return FRAMECHECK_VERSION;
}
