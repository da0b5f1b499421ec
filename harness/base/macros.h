/* The few macros that every layer uses. */
#pragma once

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define UNUSED __attribute__((unused))

/* `AUTO(thing) x = ...` declares a struct thing pointer that is destroyed when it leaves scope. */
#define DEFINE_AUTO(tag, destroy)                              \
	static inline void tag##_cleanup(struct tag **pointer) \
	{                                                      \
		if (*pointer)                                  \
			destroy(*pointer);                     \
	}
#define AUTO(tag) __attribute__((cleanup(tag##_cleanup))) struct tag *
