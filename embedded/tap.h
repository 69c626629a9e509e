/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * --pcap and --fault. While either is on, all that the process sends and
 * receives passes through the tap, its own QPs' traffic too, which then takes
 * the shared link. The tap cuts that link's bursts into packets.
 */
#ifndef HFI1TID_EMBEDDED_TAP_H
#define HFI1TID_EMBEDDED_TAP_H

#include "engine/link.h"
#include "kernel-abi/hfi1tid-environ.h"
#include "progress.h"

enum tap_direction {
	TAP_SENT,
	TAP_RECEIVED,
};

/* A packet on its way from a link to the engine. */
struct arrival {
	struct list_head list;
	u64 due;
	struct hfi1tid_datagram datagram;
	/* On the shared link these come apart; otherwise @src_qp is 0. */
	u32 src_qp;
	struct hfi1tid_header hdr;
	u32 len;
	u8 data[];
};

struct faults {
	struct hfi1tid_faults wanted;
	u64 packets;
	bool qp_failed;
	bool port_failed;
	struct watch port_alarm;

	/* Under the receive lock. */
	u64 random;
	struct list_head delayed; /* soonest first */
	size_t delayed_bytes;
	struct arrival *overtaken; /* waits for another to pass it */
	struct watch timer;
	u64 timer_due;
};

struct tap {
	bool on;
	int capture_fd;
	struct faults faults;
};

/* tap.c */
void tap_init(struct tap *tap);
int tap_open(struct device *dev);
void tap_close(struct tap *tap);

/* The links call these while the tap is on. False means lost on the way. */
bool tap_send_shared(struct hfi1tid_qp *qp, const struct hfi1tid_burst *burst);
bool tap_send_udp(struct device *dev, struct hfi1tid_qp *qp,
		  const struct hfi1tid_path *path,
		  const struct hfi1tid_batch *batch);
bool tap_cm_message(struct device *dev, enum tap_direction direction,
		    const struct hfi1tid_endpoints *ends,
		    const struct hfi1tid_header *hdr, const void *payload);
/* In place of the engine's functions. */
void tap_receive_shared(struct hfi1tid_rx *rx, u32 src_qp,
			struct hfi1tid_burst *burst);
void tap_receive_udp(struct hfi1tid_rx *rx,
		     const struct hfi1tid_datagram *datagram, const u8 *packet,
		     u32 len);
void tap_deliver(struct hfi1tid_rx *rx, const struct arrival *arrival);

/* capture.c */
void capture_open(struct tap *tap);
void capture_packet(struct tap *tap, enum tap_direction direction,
		    const struct hfi1tid_datagram *datagram, const u8 *packet,
		    u32 len);
void capture_header(struct tap *tap, enum tap_direction direction,
		    const struct hfi1tid_datagram *datagram,
		    const struct hfi1tid_header *hdr, const void *payload);

/* fault.c */
void faults_init(struct faults *faults);
int faults_open(struct device *dev, const char *text);
void faults_close(struct faults *faults);
void faults_receive(struct hfi1tid_rx *rx, struct arrival *arrival);
void faults_count(struct faults *faults, struct hfi1tid_qp *qp, u8 op);

static inline bool faults_port_is_up(const struct faults *faults)
{
	return !READ_ONCE(faults->port_failed);
}

#endif
