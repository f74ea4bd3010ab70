package udp

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	maxDatagram  = 64 << 10 // bytes, which is more than UDP can carry
	socketBuffer = 4 << 20  // bytes
	queueLength  = 4096     // datagrams
)

// datagram is what one read of a socket gave.
type datagram struct {
	data []byte
	from netip.AddrPort
	conn *net.UDPConn // the socket that it came to, which sends any answer
	at   time.Time    // when it arrived
}

// receive queues the datagrams of all the sockets. It closes the queue when ctx
// ends, or when every socket is closed. The caller must read the queue to its end.
func receive(ctx context.Context, conns []*net.UDPConn) <-chan datagram {
	arrived := make(chan datagram, queueLength)
	var readers sync.WaitGroup
	for _, conn := range conns {
		readers.Go(func() { readSocket(ctx, conn, arrived) })
	}
	go func() {
		readers.Wait()
		close(arrived)
	}()
	return arrived
}

func readSocket(ctx context.Context, conn *net.UDPConn, arrived chan<- datagram) {
	// A deadline ends the read but leaves the socket open for the last answers.
	stop := context.AfterFunc(ctx, func() {
		_ = conn.SetReadDeadline(time.Now()) // It fails only on a closed socket, which ends the read too.
	})
	defer stop()

	_ = conn.SetReadBuffer(socketBuffer) // The system grants as much as it allows.
	buf := make([]byte, maxDatagram)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(buf)
		if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			continue // Windows reports here that an earlier answer found nobody.
		}
		arrived <- datagram{data: slices.Clone(buf[:n]), from: from, conn: conn, at: time.Now()}
	}
}
