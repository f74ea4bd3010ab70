package startup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"
)

const (
	// restartDelay is how long Windows waits before it starts a service that has failed.
	restartDelay = 5 * time.Second
	// startTrial is how long a new service must keep running to count as started.
	startTrial = 2 * time.Second
)

// ErrInstalled says that a service of that name exists already.
var ErrInstalled = errors.New("the service is installed already")

// Service is a Windows service.
type Service struct {
	Name        string
	Description string
}

func connect() (*mgr.Mgr, error) {
	manager, err := mgr.Connect()
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return nil, errors.New("this needs a terminal that was opened with \"Run as administrator\"")
	}
	return manager, err
}

// CheckInstallable returns an error if the service exists, or if this user may not install one.
func (s Service) CheckInstallable() error {
	manager, err := connect()
	if err != nil {
		return err
	}
	defer func() { _ = manager.Disconnect() }()
	if service, err := manager.OpenService(s.Name); err == nil {
		_ = service.Close()
		return ErrInstalled
	}
	return nil
}

// Install makes a command that calls Run start with the machine, and again after any failure. It also starts it now.
// If that fails, nothing stays installed.
func (s Service) Install(ctx context.Context, program string, args ...string) error {
	manager, err := connect()
	if err != nil {
		return err
	}
	defer func() { _ = manager.Disconnect() }()
	config := mgr.Config{DisplayName: s.Name, Description: s.Description, StartType: mgr.StartAutomatic}
	service, err := manager.CreateService(s.Name, program, config, args...)
	if err != nil {
		return fmt.Errorf("create the service: %w", err)
	}
	defer func() { _ = service.Close() }()

	if err := startAndKeepRunning(ctx, service); err != nil {
		return errors.Join(err, remove(context.WithoutCancel(ctx), service))
	}
	return nil
}

func startAndKeepRunning(ctx context.Context, service *mgr.Service) error {
	if err := service.Start(); err != nil {
		return fmt.Errorf("start the service: %w", err)
	}
	if !wait(ctx, startTrial) {
		return ctx.Err()
	}
	status, err := service.Query()
	if err != nil {
		return err
	}
	if status.State != svc.Running && status.State != svc.StartPending {
		return errors.New("the service stopped at once")
	}

	// Windows repeats the last action for every later failure.
	restart := []mgr.RecoveryAction{{Type: mgr.ServiceRestart, Delay: restartDelay}}
	const forgetFailuresAfter = 24 * 60 * 60 // seconds
	if err := service.SetRecoveryActions(restart, forgetFailuresAfter); err != nil {
		return fmt.Errorf("set the service to restart after a failure: %w", err)
	}
	return nil
}

// Uninstall stops the service and removes it, if it is installed.
func (s Service) Uninstall(ctx context.Context) error {
	manager, err := connect()
	if err != nil {
		return err
	}
	defer func() { _ = manager.Disconnect() }()
	service, err := manager.OpenService(s.Name)
	if errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = service.Close() }()
	return remove(ctx, service)
}

func remove(ctx context.Context, service *mgr.Service) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*stopPatience, errors.New("the service does not stop"))
	defer cancel()
	for {
		status, err := service.Query()
		if err != nil {
			return err
		}
		if status.State == svc.Stopped {
			return service.Delete()
		}
		if status.State == svc.Running {
			_, _ = service.Control(svc.Stop) // The next query shows whether it worked.
		}
		if !wait(ctx, pollInterval) {
			return context.Cause(ctx)
		}
	}
}

// Run is the body of the service's process. It calls work with a context that ends when the service is stopped, or the
// machine shuts down. If work returns before that, the process exits, and Windows starts it again.
func (s Service) Run(work func(context.Context) (exitCode int)) error {
	return svc.Run(s.Name, handler(work))
}

type handler func(context.Context) (exitCode int)

// Execute implements svc.Handler.
func (work handler) Execute(_ []string, requests <-chan svc.ChangeRequest, changes chan<- svc.Status) (bool, uint32) {
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan int)
	go func() { ended <- work(ctx) }()

	changes <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
	for {
		select {
		case exitCode := <-ended:
			wasAskedToStop := ctx.Err() != nil
			stop()
			if !wasAskedToStop {
				// Windows restarts a service whose process ends without saying that it has stopped.
				os.Exit(exitCode)
			}
			return false, 0
		case request := <-requests:
			switch request.Cmd {
			case svc.Interrogate:
				changes <- request.CurrentStatus
			case svc.Stop, svc.Shutdown:
				changes <- svc.Status{State: svc.StopPending, WaitHint: uint32(stopPatience.Milliseconds())}
				stop()
			}
		}
	}
}

// MakeAdministratorsDir makes a folder that only the system and administrators can open. By default, every user can
// read what is under ProgramData, and add to it.
func MakeAdministratorsDir(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	// Administrators own it. They and the system have full access, which the files in it inherit.
	descriptor, err := windows.SecurityDescriptorFromString("O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)")
	if err != nil {
		return err
	}
	owner, _, ownerErr := descriptor.Owner()
	access, _, accessErr := descriptor.DACL()
	if err := errors.Join(ownerErr, accessErr); err != nil {
		return err
	}
	const parts = windows.OWNER_SECURITY_INFORMATION |
		windows.DACL_SECURITY_INFORMATION |
		windows.PROTECTED_DACL_SECURITY_INFORMATION
	if err := windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, parts, owner, nil, access, nil); err != nil {
		return fmt.Errorf("keep other users out of %s: %w", path, err)
	}
	return nil
}
