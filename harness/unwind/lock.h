/* `HOLD(&mutex);` locks it until the end of the scope. */
#pragma once

#include <pthread.h>

static inline void lock_release(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define HOLD(mutex)                                                             \
	__attribute__((cleanup(lock_release))) pthread_mutex_t *held = (mutex); \
	pthread_mutex_lock(held)
