# Name the installed release with --define 'rdma_core 56.1'. A provider needs
# that release's private headers, which only its source has.
%{!?rdma_core: %global rdma_core 56.1}
%global __provides_exclude_from ^%{_libdir}/hfi1tid/

Name:           hfi1tid
Version:        0.1.0
Release:        1.rdma%{rdma_core}%{?dist}
Summary:        RDMA device in software
License:        GPL-2.0-only OR BSD-2-Clause
Source0:        hfi1tid-%{version}.tar.gz
Source1:        rdma-core-%{rdma_core}.tar.gz
ExclusiveArch:  x86_64

BuildRequires:  cmake >= 3.21
BuildRequires:  gcc
BuildRequires:  ninja-build
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libisal)
BuildRequires:  pkgconfig(libnl-3.0)
BuildRequires:  pkgconfig(libnl-route-3.0)
BuildRequires:  pkgconfig(libpcap)
BuildRequires:  python3
BuildRequires:  rdma-core-devel = %{rdma_core}
Requires:       libhfi1tid%{?_isa} = %{version}-%{release}
Recommends:     libibverbs-utils

%description
hfi1tid runs verbs programs where there is no RDMA adapter. This package has
the hfi1tid command, which gives an unmodified program a device of its own,
with no privileges and no module, and shows what a device is doing.

%package -n libhfi1tid
Summary:        The libibverbs provider for hfi1tid
Requires:       libibverbs%{?_isa} = %{rdma_core}

%description -n libhfi1tid
The provider by which libibverbs drives both the hfi1tid kernel module and the
embedded device. It works with one release of rdma-core.

%package -n libhfi1tid-devel
Summary:        Development files for hfi1tid
Requires:       libhfi1tid%{?_isa} = %{version}-%{release}
Requires:       rdma-core-devel%{?_isa}

%description -n libhfi1tid-devel
The headers and manual pages of the hfi1tid_dv calls, which program and query
TID RDMA. Plain verbs programs do not need them.

%package dkms
Summary:        The hfi1tid kernel module, for DKMS
BuildArch:      noarch
Requires:       dkms
Requires(post): dkms
Requires(preun): dkms
Recommends:     libhfi1tid = %{version}-%{release}

%description dkms
The source of the module, which makes an RDMA device of any Ethernet interface.
DKMS builds it for each kernel whose headers are installed.

%prep
%setup -q -a 1

%build
%set_build_flags
cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_PREFIX=%{_prefix} \
    -DCMAKE_INSTALL_LIBDIR=%{_lib} -DCMAKE_INSTALL_SO_NO_EXE=OFF \
    -DRDMA_CORE_SOURCE_DIR="$PWD/rdma-core-%{rdma_core}"
cmake --build build %{?_smp_mflags}

%install
export DESTDIR=%{buildroot}
cmake --install build
cmake --install build --component driver
cmake --install build --component dkms
gzip -9n %{buildroot}%{_mandir}/man?/*

# With that option DKMS keeps the module when the old package of an upgrade goes.
%post dkms
dkms add -m hfi1tid -v %{version} --rpm_safe_upgrade || :
dkms install -m hfi1tid -v %{version} --force || :

%preun dkms
dkms remove -m hfi1tid -v %{version} --all --rpm_safe_upgrade || :

%files
%doc CHANGELOG.md README.md docs
%{_bindir}/hfi1tid
%{_datadir}/bash-completion/completions/hfi1tid
%{_libdir}/hfi1tid
%{_mandir}/man1/*

%files -n libhfi1tid
%license COPYING LICENSES/*
%config(noreplace) /etc/libibverbs.d/hfi1tid.driver
%{_libdir}/libhfi1tid-rdmav*.so
%{_libdir}/libhfi1tid.so.1*
%{_libdir}/libibverbs/libhfi1tid-rdmav*.so
%{_mandir}/man7/*

%files -n libhfi1tid-devel
%doc examples/*
%{_includedir}/infiniband/hfi1tid_dv.h
%{_includedir}/rdma/hfi1tid-ioctl.h
%{_libdir}/libhfi1tid.so
%{_libdir}/pkgconfig/libhfi1tid.pc
%{_mandir}/man3/*

%files dkms
%doc docs/module.md
%license COPYING LICENSES/*
%{_usrsrc}/hfi1tid-%{version}

%changelog
* Mon Jan 04 2027 The hfi1tid authors <hfi1tid@example.org> - 0.1.0-1
- The first release
