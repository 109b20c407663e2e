//go:build faults

package faults

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// reserveAddr gives a loopback address for a server that will restart. Its port is below those that the kernel hands
// out, so no outgoing connection takes it meanwhile.
func reserveAddr(t *testing.T) string {
	for range 100 {
		addr := fmt.Sprintf("127.0.0.1:%d", 10000+rand.N(20000))
		if listener, err := net.Listen("tcp", addr); err == nil {
			require.NoError(t, listener.Close())
			return addr
		}
	}
	t.Fatal("found no free port")
	return ""
}

// link is a network path that can be cut, slowed and made to lose replies.
type link struct {
	refusing, muted atomic.Bool
	delay           atomic.Int64 // of each piece, each way
	open            sync.Map     // of net.Conn
}

// carry gives an address that leads, over this link, to wherever `to` says.
func (l *link) carry(t *testing.T, to func() string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close(); l.reset() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go l.relay(near, to())
		}
	}()
	return listener.Addr().String()
}

func (l *link) relay(near net.Conn, addr string) {
	defer near.Close()
	l.open.Store(near, nil)
	defer l.open.Delete(near)
	if l.refusing.Load() {
		return
	}
	far, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		l.pump(far, near, func() bool { return false })
	}()
	lost := false // a stream that has lost a piece can deliver no later one
	l.pump(near, far, func() bool { lost = lost || l.muted.Load(); return lost })
}

func (l *link) pump(to io.Writer, from io.Reader, lose func() bool) {
	for piece := make([]byte, 16<<10); ; {
		size, err := from.Read(piece)
		if time.Sleep(time.Duration(l.delay.Load())); err == nil && !lose() {
			_, err = to.Write(piece[:size])
		}
		if err != nil {
			return
		}
	}
}

func (l *link) reset() {
	for conn := range l.open.Range {
		_ = conn.(net.Conn).Close()
	}
}

// cut ends every connection, and refuses new ones for a time.
func (l *link) cut(span time.Duration) {
	l.refusing.Store(true)
	l.reset()
	time.Sleep(span)
	l.refusing.Store(false)
}

// mute lets requests through and loses their replies, so a commit takes effect and its sender cannot know.
func (l *link) mute(span time.Duration) {
	l.muted.Store(true)
	time.Sleep(span)
	l.muted.Store(false)
	l.reset()
}

func (l *link) slow(delay, span time.Duration) {
	l.delay.Store(int64(delay))
	time.Sleep(span)
	l.delay.Store(0)
}
