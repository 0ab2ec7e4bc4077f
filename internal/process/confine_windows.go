package process

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// ServiceVariable tells the daemons that the service manager started their master.
const ServiceVariable = "KUNTUR_SERVICE"

// IsService reports whether this process has rights that no job may have.
func IsService() bool { return os.Getenv(ServiceVariable) != "" || isSystem() }

var isSystem = sync.OnceValue(func() bool {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	return err != nil || user.User.Sid.IsWellKnown(windows.WinLocalSystemSid)
})

var (
	advapi32                = windows.NewLazySystemDLL("advapi32.dll")
	logonUser               = advapi32.NewProc("LogonUserW")
	createRestrictedToken   = advapi32.NewProc("CreateRestrictedToken")
	impersonateLoggedOnUser = advapi32.NewProc("ImpersonateLoggedOnUser")
)

// A Confinement is what a lent user id is on Windows: a restricted token, and a desktop of its own.
//
// Windows checks such a token twice, for its user and groups and then for its restricting SIDs, and gives only what both
// get. All confinements have one user, which is not among those SIDs. Each has one SID that no other has. So what is open to
// the user alone, or to another confinement, is closed to it.
type Confinement struct {
	token     windows.Token
	user, sid string
	desktop   desktop
	uid, uses int
}

// confinements are those in use, by user id.
var confinements = struct {
	sync.Mutex
	of map[int]*Confinement
}{of: map[int]*Confinement{}}

// sidPrefix is under the null authority, which names no account. Its number spells "Kunt".
const sidPrefix = "S-1-0-1265987188-"

// Confine returns the confinement of a lent user id. It must not be released while a process may be using its desktop.
func Confine(uid int) (*Confinement, error) {
	confinements.Lock()
	defer confinements.Unlock()
	c := confinements.of[uid]
	if c == nil {
		c = &Confinement{uid: uid, sid: sidPrefix + strconv.Itoa(uid)}
		if err := c.open(); err != nil {
			c.close()
			return nil, fmt.Errorf("a service runs jobs only with a restricted token, and cannot make one: %w", err)
		}
		confinements.of[uid] = c
	}
	c.uses++
	return c, nil
}

func (c *Confinement) open() (err error) {
	if err := c.restrict(); err != nil {
		return err
	}
	if err := cmp.Or(c.settle(), checkPowerless(c.token)); err != nil {
		return err
	}
	c.desktop, err = newDesktop(fmt.Sprintf("%s%d-%d", stationPrefix, os.Getpid(), c.uid), c.rights("GA", ""))
	return err
}

// Release undoes one call of [Confine]. It does nothing for nil.
func (c *Confinement) Release() {
	if c == nil {
		return
	}
	confinements.Lock()
	defer confinements.Unlock()
	if c.uses--; c.uses == 0 {
		delete(confinements.of, c.uid)
		c.close()
	}
}

func (c *Confinement) close() {
	c.desktop.close()
	_ = c.token.Close() // there may be none
}

// baseToken is LocalService's if it can be. That account has no password, and is anonymous on the network.
func baseToken() (token windows.Token, _ error) {
	if !isSystem() {
		return token, os.NewSyscallError("OpenProcessToken", windows.OpenProcessToken(windows.CurrentProcess(), windows.TOKEN_ALL_ACCESS, &token))
	}
	const asService = 5
	name, domain := windows.StringToUTF16Ptr("LocalService"), windows.StringToUTF16Ptr("NT AUTHORITY")
	if ok, _, err := logonUser.Call(uintptr(unsafe.Pointer(name)), uintptr(unsafe.Pointer(domain)), 0, asService, 0, uintptr(unsafe.Pointer(&token))); ok == 0 {
		return 0, os.NewSyscallError("LogonUser", err)
	}
	return token, nil
}

func sids(texts ...string) (list []windows.SIDAndAttributes) {
	for _, text := range texts {
		sid, _ := windows.StringToSid(text) // all are well formed
		list = append(list, windows.SIDAndAttributes{Sid: sid})
	}
	return list
}

// The well-known SIDs.
const (
	everyone, users, restrictedCode = "S-1-1-0", "S-1-5-32-545", "S-1-5-12"
	localSystem, administrators     = "S-1-5-18", "S-1-5-32-544"
	mediumIntegrity                 = "S-1-16-8192"
)

func (c *Confinement) restrict() error {
	base, err := baseToken()
	if err != nil {
		return err
	}
	defer base.Close()
	user, err := base.GetTokenUser()
	if err != nil {
		return err
	}
	dropped, err := privileges(base)
	if err != nil {
		return err
	}
	c.user = user.User.Sid.String()
	denied, restricting := sids(administrators, localSystem), sids(c.sid, everyone, users, restrictedCode)
	if ok, _, err := createRestrictedToken.Call(uintptr(base), 0,
		uintptr(len(denied)), uintptr(unsafe.Pointer(&denied[0])),
		uintptr(len(dropped)), uintptr(unsafe.Pointer(unsafe.SliceData(dropped))),
		uintptr(len(restricting)), uintptr(unsafe.Pointer(&restricting[0])), uintptr(unsafe.Pointer(&c.token))); ok == 0 {
		return os.NewSyscallError("CreateRestrictedToken", err)
	}
	return nil
}

// privileges returns all of a token's but the one that everybody has, and needs to reach a directory below a closed one.
func privileges(token windows.Token) (held []windows.LUIDAndAttributes, _ error) {
	var traverse windows.LUID
	all, err := tokenInformation[windows.Tokenprivileges](token, windows.TokenPrivileges)
	if err = cmp.Or(err, windows.LookupPrivilegeValue(nil, windows.StringToUTF16Ptr("SeChangeNotifyPrivilege"), &traverse)); err != nil {
		return nil, fmt.Errorf("list a token's privileges: %w", err)
	}
	for _, privilege := range all.AllPrivileges() {
		if privilege.Luid != traverse {
			held = append(held, privilege)
		}
	}
	return held, nil
}

func tokenInformation[T any](token windows.Token, class uint32) (*T, error) {
	const room = 4096 // for every privilege there is, or a hundred SIDs
	var size uint32
	buffer := make([]byte, room)
	return (*T)(unsafe.Pointer(&buffer[0])), windows.GetTokenInformation(token, class, &buffer[0], room, &size)
}

// rights returns the security descriptor of what is this confinement's alone.
func (c *Confinement) rights(access, inheritance string) string {
	return fmt.Sprintf("D:P(A;%[1]s;GA;;;SY)(A;%[1]s;GA;;;BA)(A;%[1]s;%[2]s;;;%[3]s)(A;%[1]s;%[2]s;;;%[4]s)", inheritance, access, c.user, c.sid)
}

func aclOf(descriptor string) (*windows.ACL, error) {
	parsed, err := windows.SecurityDescriptorFromString(descriptor)
	if err != nil {
		return nil, err
	}
	acl, _, err := parsed.DACL()
	return acl, err
}

// settle lets a process open what it has made itself, without which none gets past its start.
func (c *Confinement) settle() error {
	acl, err := aclOf(c.rights("GA", ""))
	if err != nil {
		return err
	}
	label := &windows.Tokenmandatorylabel{Label: windows.SIDAndAttributes{Sid: sids(mediumIntegrity)[0].Sid, Attributes: windows.SE_GROUP_INTEGRITY}}
	return cmp.Or(
		os.NewSyscallError("set the token's default rights", windows.SetTokenInformation(c.token, windows.TokenDefaultDacl, (*byte)(unsafe.Pointer(&acl)), uint32(unsafe.Sizeof(acl)))),
		os.NewSyscallError("set the token's integrity", windows.SetTokenInformation(c.token, windows.TokenIntegrityLevel, (*byte)(unsafe.Pointer(label)), label.Size())),
		os.NewSyscallError("set the rights to the token", windows.SetSecurityInfo(windows.Handle(c.token), windows.SE_KERNEL_OBJECT, windows.DACL_SECURITY_INFORMATION, nil, nil, acl, nil)),
	)
}

// checkPowerless reads back what the token was asked to be.
func checkPowerless(token windows.Token) error {
	held, first := privileges(token)
	user, second := token.GetTokenUser()
	groups, third := token.GetTokenGroups()
	if err := cmp.Or(first, second, third); err != nil {
		return err
	}
	if len(held) > 0 {
		return fmt.Errorf("it has kept %d privileges", len(held))
	}
	for _, member := range append([]windows.SIDAndAttributes{user.User}, groups.AllGroups()...) {
		if sid := member.Sid.String(); (sid == administrators || sid == localSystem) && member.Attributes&windows.SE_GROUP_USE_FOR_DENY_ONLY == 0 {
			return fmt.Errorf("it has kept the rights of %s", sid)
		}
	}
	return nil
}

// Grant opens an empty directory to this confinement, and closes it to all others.
func (c *Confinement) Grant(dir string) error {
	// It gets all but the right to delete the directory itself, or to change who may use it.
	const contents = windows.FILE_GENERIC_READ | windows.FILE_GENERIC_WRITE | windows.FILE_GENERIC_EXECUTE | 0x40
	acl, err := aclOf(c.rights("GA", "OICIIO") + strings.TrimPrefix(c.rights(fmt.Sprintf("%#x", contents), ""), "D:P"))
	if err == nil {
		err = windows.SetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, acl, nil)
	}
	if err != nil {
		return fmt.Errorf("give %s to its job: %w", dir, err)
	}
	return nil
}

// ShutOutOf tries a path with the token, and fails unless the system refuses.
func (c *Confinement) ShutOutOf(path string) error {
	outcome := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with its borrowed rights
		if ok, _, err := impersonateLoggedOnUser.Call(uintptr(c.token)); ok == 0 {
			outcome <- os.NewSyscallError("ImpersonateLoggedOnUser", err)
			return
		}
		file, err := os.Open(path)
		_ = windows.RevertToSelf() // the thread is not used again
		if err == nil {
			file.Close()
			err = fmt.Errorf("a job could read %s", path)
		} else if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
			err = nil
		}
		outcome <- err
	}()
	return <-outcome
}

// Grantee returns the lent user id that a directory was granted to, if any.
func Grantee(dir string) (uid int, granted bool, _ error) {
	descriptor, err := windows.GetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return 0, false, err
	}
	_, rest, granted := strings.Cut(descriptor.String(), sidPrefix)
	if !granted {
		return 0, false, nil
	}
	number, _, _ := strings.Cut(rest, ")")
	uid, err = strconv.Atoi(number)
	return uid, true, err
}

// confinedUID returns the lent user id of a token that [Confine] made, or [Stranger].
// Anyone can make up restricting SIDs, but not be its user.
func confinedUID(token windows.Token, user, own *windows.SID) int {
	restricting, err := tokenInformation[windows.Tokengroups](token, windows.TokenRestrictedSids)
	if err != nil || !user.IsWellKnown(windows.WinLocalServiceSid) && !user.Equals(own) {
		return Stranger
	}
	for _, member := range restricting.AllGroups() {
		number, lent := strings.CutPrefix(member.Sid.String(), sidPrefix)
		if uid, err := strconv.Atoi(number); lent && err == nil && uid > 0 {
			return uid
		}
	}
	return Stranger
}

// CanRestrict reports whether this system heeds restricting SIDs, which alone keep confinements apart. Wine does not.
func CanRestrict() bool {
	c := &Confinement{sid: sidPrefix + "0"}
	defer c.close()
	if c.restrict() != nil {
		return false
	}
	restricted, _ := c.token.IsRestricted()
	return restricted
}
