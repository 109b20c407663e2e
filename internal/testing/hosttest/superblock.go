package hosttest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
)

// A version 1.2 superblock, as struct mdp_superblock_1 in the kernel's md_p.h lays it out. The real blkid reads it.
const (
	superblockOffset = 4096
	superblockBytes  = 256
	superblockMagic  = 0xa92b4efc

	atVersion, atUUID, atName, atLevel, atDevices, atOwnSector, atChecksum = 4, 16, 32, 72, 92, 144, 216
)

type superblock struct {
	uuid           [16]byte
	name           string
	level, devices uint32
}

func (s superblock) write(device string) error {
	block, order := make([]byte, superblockBytes), binary.LittleEndian
	order.PutUint32(block, superblockMagic)
	order.PutUint32(block[atVersion:], 1)
	copy(block[atUUID:], s.uuid[:])
	copy(block[atName:atName+31], s.name)
	order.PutUint32(block[atLevel:], s.level)
	order.PutUint32(block[atDevices:], s.devices)
	order.PutUint64(block[atOwnSector:], superblockOffset/512)
	var sum uint64
	for at := 0; at < len(block); at += 4 {
		sum += uint64(order.Uint32(block[at:]))
	}
	order.PutUint32(block[atChecksum:], uint32(sum)+uint32(sum>>32))
	return writeAt(device, superblockOffset, block)
}

func readSuperblock(device string) (superblock, error) {
	file, err := os.Open(device)
	if err != nil {
		return superblock{}, fmt.Errorf("cannot open %s: %w", device, err)
	}
	defer file.Close()
	block, order := make([]byte, superblockBytes), binary.LittleEndian
	if _, err := file.ReadAt(block, superblockOffset); err != nil || order.Uint32(block) != superblockMagic {
		return superblock{}, fmt.Errorf("no md superblock detected on %s", device)
	}
	return superblock{
		uuid: [16]byte(block[atUUID:]), name: string(bytes.TrimRight(block[atName:atName+32], "\x00")),
		level: order.Uint32(block[atLevel:]), devices: order.Uint32(block[atDevices:]),
	}, nil
}

func (s superblock) uuidText() string {
	return fmt.Sprintf("%x:%x:%x:%x", s.uuid[:4], s.uuid[4:8], s.uuid[8:12], s.uuid[12:])
}

// export gives the keys that --examine and --detail have in common.
func (s superblock) export() string {
	return fmt.Sprintf("MD_LEVEL=raid%d\nMD_DEVICES=%d\nMD_UUID=%s\nMD_NAME=%s\n", s.level, s.devices, s.uuidText(), s.name)
}
