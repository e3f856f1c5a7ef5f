/* SPDX-License-Identifier: MIT
 *
 * The shape of the stubs, for the assembler and the compiler. */
#pragma once

#define STUB_BITS 16
#define STUB_BYTES 16
