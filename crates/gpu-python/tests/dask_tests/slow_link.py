"""`python slow_link.py A B SECONDS` makes the network devices A and B, joined by a wire with delay.

It stands in for netem, which not every kernel has. It prints a line once the devices exist.
"""

import collections
import contextlib
import fcntl
import os
import select
import struct
import sys
import time

# From <linux/if_tun.h>.
TUNSETIFF, IFF_TAP, IFF_NO_PI = 0x400454CA, 0x0002, 0x1000


def tap(name):
    descriptor = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(descriptor, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP | IFF_NO_PI))
    return descriptor


def relay(one, other, delay):
    far_end, frames = {one: other, other: one}, collections.deque()
    while True:
        wait = max(frames[0][0] - time.monotonic(), 0) if frames else None
        for end in select.select(list(far_end), [], [], wait)[0]:
            frames.append((time.monotonic() + delay, far_end[end], os.read(end, 1 << 16)))
        while frames and frames[0][0] <= time.monotonic():
            with contextlib.suppress(OSError):  # A device that is down loses the frame.
                os.write(*frames.popleft()[1:])


if __name__ == "__main__":
    ends = tap(sys.argv[1]), tap(sys.argv[2])
    print(flush=True)
    relay(*ends, float(sys.argv[3]))
