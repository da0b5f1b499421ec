/*
 * Counts what an adapter's process holds. To link this is to replace close() in that process, for
 * its libraries too, so it is in no archive.
 */
#pragma once

#include "harness/adapters/protocol.h"

struct holdings kit_holdings(void);
