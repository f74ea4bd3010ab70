/* Go takes its random numbers from ProcessPrng in bcryptprimitives.dll, which Wine 8 does not have. */
#include <windows.h>

#include <ntsecapi.h>

static DWORD WINAPI do_nothing(LPVOID unused) {
    return 0;
}

/*
 * When the first thread of a process ends, Wine's C library loads its unwinder. If the process exits
 * meanwhile, it may hang or crash. After Ctrl-C, that thread is the handler's, and the exit follows at
 * once. So a thread is ended at the start. The second one waits until the first has wholly gone.
 */
static BOOL CALLBACK end_two_threads(PINIT_ONCE once, PVOID parameter, PVOID *context) {
    for (int i = 0; i < 2; i++) {
        HANDLE thread = CreateThread(NULL, 0, do_nothing, NULL, 0, NULL);
        WaitForSingleObject(thread, INFINITE);
        CloseHandle(thread);
    }
    return TRUE;
}

/* Go's runtime calls this as it starts. */
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    InitOnceExecuteOnce(&once, end_two_threads, NULL, NULL);
    return RtlGenRandom(data, (ULONG)size);
}
