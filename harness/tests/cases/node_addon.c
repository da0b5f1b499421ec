/* A native module for node that needs none of its headers, and calls a function with wrong CFI. */
#include "faulty.h"

void *napi_register_module_v1(void *environment, void *exports);

void *napi_register_module_v1(void *environment, void *exports)
{
	(void)environment;
	faulty();
	return exports;
}
