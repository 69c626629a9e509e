// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * CRC-32. The CPU's instructions for it are reached through the crypto API.
 * Where there are none, as in many emulated guests, a packet is first shortened
 * in registers, since crc32_le() makes a table lookup for every byte.
 */
#include <crypto/hash.h>
#include <linux/crc32.h>
#include <linux/module.h>

#include "kernel/compat.h"
#include "kernel/module.h"

/* Below this, either way costs more to set up than it saves. */
#define MIN_FAST_LEN 128

/* How far ahead a word is folded, in words. */
#define FOLD_WORDS 5
#define FOLD_BYTES (FOLD_WORDS * sizeof(u64))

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

/*
 * The CRC's polynomial divides x^300 + x^155 + x^117 + x^89 + 1. So the CRC stays
 * the same if a bit is cleared and added to those 145, 183, 211 and 300 further on.
 * @ahead is a ring of what is owed to the next words, of which @data is number @i.
 */
static __always_inline void fold_word(u64 *ahead, int i, const u8 *data)
{
	u64 word = ahead[i] ^ get_unaligned_le64(data + i * sizeof(u64));

	ahead[(i + 2) % FOLD_WORDS] ^= word << 17 ^ word << 55;
	ahead[(i + 3) % FOLD_WORDS] ^= word >> 47 ^ word >> 9 ^ word << 19;
	ahead[(i + 4) % FOLD_WORDS] ^= word >> 45 ^ word << 44;
	ahead[i] = word >> 20;
}

static noinline u32 crc32_folded(u32 crc, const u8 *data, size_t len)
{
	size_t odd = len % FOLD_BYTES;
	const u8 *last = data + len - FOLD_BYTES;
	u64 ahead[FOLD_WORDS] = { crc32_le(crc, data, odd) };
	__le64 rest[FOLD_WORDS];
	int i;

	for (data += odd; data != last; data += FOLD_BYTES) {
		fold_word(ahead, 0, data);
		fold_word(ahead, 1, data);
		fold_word(ahead, 2, data);
		fold_word(ahead, 3, data);
		fold_word(ahead, 4, data);
	}
	for (i = 0; i < FOLD_WORDS; i++)
		rest[i] = cpu_to_le64(
			ahead[i] ^ get_unaligned_le64(last + i * sizeof(u64)));
	return crc32_le(0, (const u8 *)rest, sizeof(rest));
}

u32 hfi1tid_host_crc32(u32 crc, const void *data, size_t len)
{
	if (len < MIN_FAST_LEN)
		return crc32_le(crc, data, len);
	if (accelerated)
		return crc32_accelerated(crc, data, len);
	return crc32_folded(crc, data, len);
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
