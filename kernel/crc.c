// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * CRC-32. The CPU's instructions for it are reached through the crypto API;
 * where there are none, that API only wraps crc32_le().
 */
#include <crypto/hash.h>
#include <linux/crc32.h>
#include <linux/module.h>

#include "kernel/module.h"

/* Below this, claiming the vector registers costs more than they save. */
#define ACCELERATED_MIN_LEN 128

static struct crypto_shash *accelerated __read_mostly;

/* Out of line, so that other calls do not pay for clearing the descriptor. */
static noinline u32 crc32_accelerated(u32 crc, const void *data, size_t len)
{
	SHASH_DESC_ON_STACK(desc, accelerated);
	u32 *state = shash_desc_ctx(desc);

	desc->tfm = accelerated;
	*state = crc;
	crypto_shash_update(desc, data, len);
	return *state;
}

u32 hfi1tid_host_crc32(u32 crc, const void *data, size_t len)
{
	if (accelerated && len >= ACCELERATED_MIN_LEN)
		return crc32_accelerated(crc, data, len);
	return crc32_le(crc, data, len);
}

/* A driver will do if its whole state is the CRC's register. */
void hfi1tid_crc_init(void)
{
	struct crypto_shash *tfm = crypto_alloc_shash("crc32", 0, 0);

	if (IS_ERR(tfm))
		return;

	if (crypto_shash_descsize(tfm) == sizeof(u32) &&
	    strcmp(crypto_shash_driver_name(tfm), "crc32-generic"))
		accelerated = tfm;
	else
		crypto_free_shash(tfm);
}

void hfi1tid_crc_exit(void)
{
	if (accelerated)
		crypto_free_shash(accelerated);
}

/* Loads all drivers; the crypto API loads none once it has the generic one. */
MODULE_SOFTDEP("pre: crypto-crc32");
