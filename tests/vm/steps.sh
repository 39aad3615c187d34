# What the guest's jobs share. A job only runs commands; the tests on the host judge what they left.
# shellcheck shell=sh

# step NAME COMMAND: leaves its output in /job/NAME.out and .err, and its exit status in /job/NAME.status.
step() {
    sh -c "$2" >"/job/$1.out" 2>"/job/$1.err"
    echo $? >"/job/$1.status"
}

# user_step NAME COMMAND: the same, as an ordinary user.
user_step() {
    mkdir -p /work/user
    chown user /work/user
    step "$1" "su user -c 'cd /work/user; $2'"
}

set_kernel() { echo "$2" >"/proc/sys/kernel/$1"; }
