package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
)

// ownProfile is a CPU profile of this process, under way.
type ownProfile struct {
	path string
	cpu  *os.File
}

func startOwnProfile(path string) (*ownProfile, error) {
	f, err := os.Create(path + ".cpu.prof")
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &ownProfile{path, f}, nil
}

// stop also writes the heap profile, whose allocations count from the process's start.
func (p *ownProfile) stop() error {
	pprof.StopCPUProfile()
	heap, err := os.Create(p.path + ".heap.prof")
	if err == nil {
		runtime.GC()
		err = errors.Join(pprof.WriteHeapProfile(heap), heap.Close())
	}
	return errors.Join(err, p.cpu.Close())
}

// profiles are those of this process and of a server. It is nil when none are wanted.
type profiles struct {
	own    *ownProfile
	server *process
}

// profile starts NAME-ROUND-client and, if there is a server, NAME-ROUND-ROLE.
func (b *bench) profile(name string, round int, server *process) (*profiles, error) {
	if b.profileDir == "" {
		return nil, nil
	}
	if err := os.MkdirAll(b.profileDir, 0o750); err != nil {
		return nil, err
	}
	path := filepath.Join(b.profileDir, fmt.Sprintf("%s-%d-", name, round+1))
	if server != nil {
		if _, err := server.ask(request{StartProfile: path + server.role}); err != nil {
			return nil, err
		}
	}
	own, err := startOwnProfile(path + "client")
	return &profiles{own, server}, err
}

func (p *profiles) stop() (err error) {
	if p == nil {
		return nil
	}
	if p.server != nil {
		_, err = p.server.ask(request{StopProfile: true})
	}
	return errors.Join(err, p.own.stop())
}
