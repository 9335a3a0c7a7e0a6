//! A hash map whose copies share memory. It is cut into shards, and a write copies only its own shard.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::RandomState;

/// Enough that copying one costs less than the rest of an update, up to many millions of entries.
const SHARDS: usize = 256;

/// A map that is cloned in constant time.
#[derive(Clone, Debug)]
pub struct SharedMap<K, V> {
    shards: Arc<Vec<Arc<HashMap<K, V>>>>,
    hasher: RandomState,
}

impl<K, V> Default for SharedMap<K, V> {
    fn default() -> Self {
        Self { shards: Arc::new(vec![Arc::default(); SHARDS]), hasher: RandomState::default() }
    }
}

impl<K: Clone + Eq + Hash, V: Clone> SharedMap<K, V> {
    /// The value of `key`.
    #[inline]
    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.shards[self.shard_of(key)].get(key)
    }

    /// Sets the value of `key`, and gives the one that it had.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        self.shard_mut(self.shard_of(&key)).insert(key, value)
    }

    /// Removes `key`, and gives the value that it had.
    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.get(key)?;
        self.shard_mut(self.shard_of(key)).remove(key)
    }

    /// The entries, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.shards.iter().flat_map(|shard| shard.iter())
    }

    /// The keys whose values differ from those in an `earlier` clone, some of them twice. Shards that the
    /// two still share are skipped.
    pub fn changed_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a K>
    where
        V: PartialEq,
    {
        let pairs = self.shards.iter().zip(&*earlier.shards).filter(|(a, b)| !Arc::ptr_eq(a, b));
        pairs.flat_map(|(a, b)| a.keys().chain(b.keys()).filter(|&key| a.get(key) != b.get(key)))
    }

    #[inline]
    fn shard_of<Q: Hash + ?Sized>(&self, key: &Q) -> usize {
        self.hasher.hash_one(key) as usize % SHARDS
    }

    fn shard_mut(&mut self, shard: usize) -> &mut HashMap<K, V> {
        Arc::make_mut(&mut Arc::make_mut(&mut self.shards)[shard])
    }
}

impl<K: Clone + Eq + Hash, V: Clone> FromIterator<(K, V)> for SharedMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let empty = Self::default();
        let mut lists = vec![Vec::new(); SHARDS];
        for (key, value) in entries {
            lists[empty.shard_of(&key)].push((key, value));
        }
        let shards = lists.into_iter().map(|list| Arc::new(HashMap::from_iter(list)));
        Self { shards: Arc::new(shards.collect()), ..empty }
    }
}
